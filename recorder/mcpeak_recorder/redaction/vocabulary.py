"""What the name of a field, header or variable says about its value."""

from collections.abc import Iterable
from enum import Enum
from functools import lru_cache

from mcpeak_recorder.redaction import values
from mcpeak_recorder.redaction.patterns import lazy
from mcpeak_recorder.redaction.text import to_bytes

# These may end a name that is run together, as in PGPASSWORD. Short ones must be a whole word.
_LONG = ("secret", "password", "passwd", "passphrase", "cookie", "authorization", "credential")
_SHORT = ("pwd", "jwt", "otp", "totp")
_KEY_KINDS = ("api", "private", "access", "secret", "signing", "license", "subscription")
_IN_URLS = ("key", "appid", "appkey", "servicekey", "authkey", "sig", "signature")
_DOUBTFUL = ("codeverifier", "oauthverifier", "authcode", "authorizationcode", "secretkeybase")
_IN_SETTINGS = ("pat", "pass", "auth")

_TOKEN_KINDS = ("access", "api", "auth", "bearer", "refresh", "security", "session")
_CURSOR = lazy(
    r"(?:next|prev|previous|page|pagination|paging|continuation|continue|cursor|sync|marker|scroll"
    r"|resume|resumption|delta|skip|offset|forward|backward|start|starting|progress)+(?:tokens?)?"
)
_MODEL_TOKENS = {"bos", "eos", "pad", "unk", "sep", "cls", "mask", "per", "max", "min", "total"}
_PLAIN_KEYS = {
    *("cache", "foreign", "idempotency", "issue", "object", "partition", "primary", "project"),
    *("public", "routing", "row", "socket", "sort", "surrogate"),
}

_WORD = lazy(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\x00-\x7f]+")


class Sense(Enum):
    """When a name's value is hidden."""

    NEVER = "never"
    KEPT = "never, by the user's setting"
    ALWAYS = "always"
    TOKEN = "unless it is a count or a piece of a language model's text"
    DOUBTFUL = "when it could be a credential"
    IN_URL = "when it could be a credential, in a URL, header or setting"
    IN_SETTING = "when it could be a credential, in a header or setting"


CERTAIN = (Sense.ALWAYS, Sense.TOKEN)


class Names:
    def __init__(self, extra: Iterable[str] = (), keep: Iterable[str] = ()) -> None:
        self._extra = [words for name in extra if (words := _WORD.findall(name))]
        self._hide = {"".join(words).lower() for words in self._extra}
        self._keep = {"".join(_WORD.findall(name)).lower() for name in keep}
        self._longest = max(map(len, (*self._hide, *self._keep, *_IN_URLS, *_DOUBTFUL)))
        self.sense = lru_cache(maxsize=4096)(self._sense)

    def endings(self) -> set[bytes]:
        """Every name that is hidden in a body or URL ends in one of these, in lower case."""
        built_in = [*_LONG, *_SHORT, "token", "key", "appid", "app_id", "app-id", "signature"]
        # So many words hold "sig" and "code" that what follows them is part of the ending.
        words = [
            *built_in,
            "verifier",
            "key_base",
            *(f"_{word}=" for word in _IN_SETTINGS),
            "sig=",
            "code=",
            'code"',
            *(name[-1] for name in self._extra),
        ]
        return {word.encode().lower() for word in words}

    def _sense(self, name: str) -> Sense:
        words = [word.lower() for word in _WORD.findall(name)]
        tails = {"".join(words[-count:]) for count in range(1, min(len(words), self._longest) + 1)}
        if tails & self._keep:
            return Sense.KEPT
        if tails & self._hide:
            return Sense.ALWAYS
        return _built_in_sense(words, tails) if words else Sense.NEVER


def _built_in_sense(words: list[str], tails: set[str]) -> Sense:
    whole = "".join(words)
    singular = whole.removesuffix("s")
    if singular.endswith((*_LONG, *(kind + "key" for kind in _KEY_KINDS))) or words[-1] in _SHORT:
        return Sense.ALWAYS
    if singular.endswith("token"):
        if _is_data(words) and not singular.removesuffix("token").endswith(_TOKEN_KINDS):
            return Sense.NEVER
        return Sense.TOKEN if whole == singular else Sense.DOUBTFUL
    if tails.intersection(_DOUBTFUL):
        return Sense.DOUBTFUL
    if tails.intersection(_IN_URLS) and not (_PLAIN_KEYS.intersection(words) or _is_data(words)):
        return Sense.IN_URL
    return Sense.IN_SETTING if words[-1] in _IN_SETTINGS else Sense.NEVER


def _is_data(words: list[str]) -> bool:
    return any(_CURSOR.fullmatch(word) or word in _MODEL_TOKENS for word in words)


_BUILT_IN = Names()


def is_everyday(name: str) -> bool:
    """Such as `token`, `from_token` or `key`, and not `access_token` or `api_key`."""
    whole = "".join(_WORD.findall(name)).lower().removesuffix("s")
    is_qualified = whole.removesuffix("token").endswith(_TOKEN_KINDS)
    return _BUILT_IN.sense(name) is not Sense.ALWAYS and not is_qualified


def names_credential(name: str) -> bool:
    """Whether the name alone says so, as `password` does and `key` does not."""
    return _BUILT_IN.sense(name) in CERTAIN


def may_name_credential(name: str) -> bool:
    """Whether some value would be a credential under this name."""
    return _BUILT_IN.sense(name) is not Sense.NEVER


def is_credential(name: str, value: str) -> bool:
    """For a header, a variable or a command-line option."""
    return names_credential(name) or (may_name_credential(name) and could_be_credential(value))


def could_be_credential(value: str) -> bool:
    """Not a word, a date, a URL, a file's name or a readable id such as `PROJ-1234`."""
    return values.could_be_credential(to_bytes(value))
