"""What the name of a field, header or variable says about its value."""

from collections.abc import Iterable
from enum import Enum, auto
from functools import lru_cache

from mcpeak_recorder.redaction import values
from mcpeak_recorder.redaction.patterns import lazy
from mcpeak_recorder.redaction.text import to_bytes


class Sense(Enum):
    """What a value must be like to be a credential under a name."""

    NONE = auto()
    KEPT = auto()
    """The user's `keep` setting names it."""
    CHOSEN = auto()
    """The user's `names` setting names it: any value."""
    CERTAIN = auto()
    """`password`, `api_key`: any value but a message about the field."""
    ABBREVIATED = auto()
    """`pass`, `pw`: what could be a password."""
    EVERYDAY = auto()
    """`token`, `cookie`: what could be a credential; in a setting, any value."""
    LIKELY = auto()
    """`API_KEY_PROD`, `encryption_key`: what could be a credential."""
    KEY = auto()
    """`stream_key`, `auth`: what looks generated; in a setting, what could be a credential."""
    POSSIBLE = auto()
    """`token_work`, `secret_id`: what looks generated, wherever it stands."""
    SESSION = auto()
    """`session`, `sessionid`: what looks generated, but for a UUID."""
    SIGNATURE = auto()
    """`sig`, `appid`: in a setting, what could be a credential. A body's signature is data."""


UNMARKED = (Sense.NONE, Sense.KEPT)
ALWAYS = (Sense.CHOSEN, Sense.CERTAIN)
ALWAYS_IN_SETTING = (*ALWAYS, Sense.ABBREVIATED, Sense.EVERYDAY)
_EVERYDAY_SENSES = (Sense.EVERYDAY, Sense.KEY, Sense.POSSIBLE, Sense.SESSION, Sense.SIGNATURE)


def _words(text: str) -> tuple[str, ...]:
    return tuple(text.split())


# These may end a name that is run together, as in PGPASSWORD.
_PASSWORDS = _words(
    """password passwd passphrase passcode passwort kennwort wachtwoord contraseña senha motdepasse
    пароль 비밀번호 패스워드 密码 密碼 パスワード"""
)
_SECRETS = (*_PASSWORDS, *_words("secret authorization mnemonic 비밀키 密钥"))
_EVERYDAY = _words("token cookie credential 토큰 令牌 トークン")
_TOKEN_KINDS = _words("access api auth bearer refresh security session")
_KEY_KINDS = _words("api private access secret signing license subscription")
_LIKELY_KEY_KINDS = _words("encryption master app application auth client service admin account")
_ONE_TIME = _words("codeverifier oauthverifier authcode authorizationcode recoverycode backupcode")
_CERTAIN_ENDINGS = (
    *_SECRETS,
    *(kind + "token" for kind in _TOKEN_KINDS),
    *(kind + "key" for kind in _KEY_KINDS),
)
_LIKELY_ENDINGS = (*_ONE_TIME, *(kind + "key" for kind in _LIKELY_KEY_KINDS))
# These are short, and count only as a whole word.
_SHORT = {
    **dict.fromkeys(_words("jwt otp totp"), Sense.CERTAIN),
    **dict.fromkeys(_words("pwd pass pw pswd"), Sense.ABBREVIATED),
    **dict.fromkeys(_words("key auth pat psk creds bearer"), Sense.KEY),
    **dict.fromkeys(_words("sig signature"), Sense.SIGNATURE),
}
_SESSION = lazy(r"sess(?:ion)?(?:id)?$")

CARRIERS = frozenset(
    _words("value values val string text data plaintext raw content base b s ss bytes")
)
"""Words that stand for the value itself: `secretValue` is a secret, and `secretName` is not."""
_IDENTIFYING = frozenset(
    _words(
        """id uid uuid guid gid sid kid arn urn ref name type kind url uri endpoint host domain
        address email user username path file version fingerprint thumbprint etag cursor prefix
        hint preview label title description scope policy algorithm method mode format status
        count length size at time date expires expiry expiration ttl timeout region"""
    )
)
_DIGESTS = frozenset(_words("sha hash digest checksum commit revision"))
_CURSOR = lazy(
    r"(?:next|prev|previous|page|pagination|paging|continuation|continue|cursor|sync|marker|scroll"
    r"|resume|resumption|delta|skip|offset|forward|backward|start|starting|progress|evaluated"
    r"|idempotency|idempotence|sequence|change|bos|eos|pad|unk|sep|cls|mask|per|max|min|total)+"
    r"(?:tokens?)?"
)
_PLAIN_KEY = lazy(
    r"(?:cache|foreign|issue|object|partition|project|public|pub|publishable|site|row|socket|sort"
    r"|surrogate|file|component|item|record|entity|dedup|group|thread|hash|range|parent|host)key"
)
_WORD = lazy(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\x00-\x7f]+")

FLAGS = _words("secret issecret securestring secure secured sensitive masked concealed encrypted")
"""Beside a value, `"type": "SecureString"` or `"sensitive": true` says that it is a secret."""


class Names:
    def __init__(self, extra: Iterable[str] = (), keep: Iterable[str] = ()) -> None:
        self._extra = [words for name in extra if (words := words_of(name))]
        self._hide = {"".join(words) for words in self._extra}
        self._keep = {"".join(words_of(name)) for name in keep}
        self._longest = max(map(len, (*self._hide, *self._keep)), default=0)
        self.sense = lru_cache(maxsize=4096)(self._sense)

    def is_everyday(self, name: str) -> bool:
        """Such as `token`, `from_token` or `key`, and not `access_token` or `pass`."""
        return self.sense(name) in _EVERYDAY_SENSES

    def triggers(self) -> set[bytes]:
        """Each name that marks a value holds one of these or of `weak_triggers`, in lower case."""
        stems = [*_SECRETS, *(words[-1] for words in self._extra)]
        stems += _words("cred verifier jwt otp pass pw pswd")
        for gap in ("", "_", "-", ".", " "):
            stems += (kind + gap + "token" for kind in _TOKEN_KINDS)
            stems += (kind + gap + "key" for kind in _KEY_KINDS)
        stems += _with_endings("code codes")
        return {form.encode().lower() for stem in stems for form in (stem, stem.title())}

    def _sense(self, name: str) -> Sense:
        words = words_of(name)
        tails = {"".join(words[-count:]) for count in range(1, min(len(words), self._longest) + 1)}
        if tails & self._keep:
            return Sense.KEPT
        if tails & self._hide:
            return Sense.CHOSEN
        return _built_in_sense(words[-12:]) if words else Sense.NONE


def weak_triggers() -> set[bytes]:
    """Under a name that holds only these, a short or plain value is never a credential."""
    stems = [*_EVERYDAY, *FLAGS, *_words("key psk sess auth signature bearer appid app_id app-id")]
    return {stem.encode() for stem in stems + _with_endings("pat sig")}


def _with_endings(words: str) -> list[str]:
    """So many words hold these letters that what follows them is part of the trigger."""
    endings = ('"', "'", "=", ":", "<", ">", "]", "%5d", " =")
    return [word + ending for word in words.split() for ending in endings]


def words_of(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


def _built_in_sense(words: list[str]) -> Sense:
    while len(words) > 1 and words[-1] in CARRIERS:
        words = words[:-1]
    whole = "".join(words)
    if whole.removesuffix("s").endswith(_CERTAIN_ENDINGS):
        return Sense.CERTAIN
    if _PLAIN_KEY.search(whole) or any(map(_CURSOR.fullmatch, words)):
        return Sense.NONE
    if (last := _sense_of_ending(words)) is not Sense.NONE:
        return last
    if words[-2:] == ["secret", "id"]:
        return Sense.POSSIBLE
    if describes(words[-1]):
        return Sense.NONE
    earlier = {_sense_of_ending(words[:count]) for count in range(1, len(words))}
    if Sense.CERTAIN in earlier:
        return Sense.LIKELY
    return Sense.POSSIBLE if earlier - {Sense.NONE, Sense.SIGNATURE} else Sense.NONE


def _sense_of_ending(words: list[str]) -> Sense:
    whole = "".join(words)
    singular = whole.removesuffix("s")
    if singular.endswith(_CERTAIN_ENDINGS):
        return Sense.CERTAIN
    if whole.endswith("tokens"):
        return Sense.KEY
    if singular.endswith(_EVERYDAY):
        return Sense.EVERYDAY
    if singular.endswith(_LIKELY_ENDINGS) or whole.endswith(("amzsignature", "googsignature")):
        return Sense.LIKELY
    if _SESSION.search(whole):
        return Sense.SESSION
    if whole.endswith("appid"):
        return Sense.SIGNATURE
    return Sense.KEY if words[-1] == "keys" else _SHORT.get(words[-1], Sense.NONE)


def marks(sense: Sense, value: bytes, *, in_setting: bool = False) -> bool:
    """Whether a value is a credential. A setting is a header, variable, option or URL parameter."""
    if sense is Sense.CHOSEN or (in_setting and sense in ALWAYS_IN_SETTING):
        return True
    match sense:
        case Sense.CERTAIN:
            return not values.is_message(value)
        case Sense.ABBREVIATED:
            return values.could_be_password(value)
        case Sense.EVERYDAY | Sense.LIKELY if not in_setting:
            return values.could_be_token(value)
        case Sense.LIKELY | Sense.KEY | Sense.SIGNATURE if in_setting:
            return values.could_be_credential(value)
        case Sense.KEY | Sense.POSSIBLE:
            return values.looks_generated(value)
        case Sense.SESSION:
            # Records and conversations are keyed by UUIDs far more often than logins are.
            return values.looks_generated(value) and (in_setting or not values.is_uuid(value))
    return False


@lru_cache(maxsize=4096)
def identifies(name: str) -> bool:
    """Whether it names an id or another fact about a thing, as `key_id` and `createdAt` do."""
    last = "".join(words_of(name)[-1:])
    return last in _IDENTIFYING or last.removesuffix("s") in _IDENTIFYING


def describes(name: str) -> bool:
    """Whether it names such a fact, or a digest."""
    return identifies(name) or not _DIGESTS.isdisjoint(words_of(name)[-1:])


@lru_cache(maxsize=4096)
def is_carrier(name: str) -> bool:
    """Such as `value`, `stringValue`, `current_value` or DynamoDB's `S`."""
    words = words_of(name)
    return bool(words) and (words[-1] == "value" or CARRIERS.issuperset(words))


def is_password(name: str) -> bool:
    return name.lower().endswith((*_PASSWORDS, "pwd"))


BUILT_IN = Names()


def names_credential(name: str) -> bool:
    """Whether the name alone says so, as `password` does and `key` does not."""
    return BUILT_IN.sense(name) in (Sense.CERTAIN, Sense.EVERYDAY) or is_password(name)


def may_name_credential(name: str) -> bool:
    """Whether some value would be a credential under this name."""
    return BUILT_IN.sense(name) is not Sense.NONE


def is_credential(name: str, value: str) -> bool:
    """For a header, a variable or a command-line option."""
    return marks(BUILT_IN.sense(name), to_bytes(value), in_setting=True)


def could_be_credential(value: str) -> bool:
    """Not a word, a date, a URL, a file's name or a readable id such as `PROJ-1234`."""
    return values.could_be_credential(to_bytes(value))
