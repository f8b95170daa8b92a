"""Finding a collection's credentials. Each becomes a secret variable, so one guard covers all."""

import glob
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from mcpeak.adapter.credentials import Credentials
from mcpeak.bridge import urls
from mcpeak.bridge.model import Auth, Collection, Pairs, Request, Values
from mcpeak.bridge.variables import REFERENCE, Layer, Variable, layer
from mcpeak_recorder.redaction.escapes import layers
from mcpeak_recorder.redaction.findings import Finding, credential
from mcpeak_recorder.redaction.headers import is_credential
from mcpeak_recorder.redaction.names import CERTAIN, Names, Sense
from mcpeak_recorder.redaction.rules import Rules
from mcpeak_recorder.redaction.text import to_bytes, to_text
from mcpeak_recorder.redaction.values import could_be_credential

HIDDEN = "(hidden)"

_NAMES = Names()
_RULES = Rules(_NAMES)
_HINT = re.compile(r"(?i)token|secret|passw|key(?!word)|auth(?!or(?!iz))|session|cred")
_SCHEME = re.compile(r"(?i)(?:(?:bearer|basic|token) +)?")
_OUTER_REFERENCE = re.compile(r"\{\{((?>[^{}]|\{\{[^{}]*+\}\})*+)\}\}")
_NAMED_REFERENCE = re.compile(r"""(?<![\w-])([\w-]++)["']?\s*+[:=>]\s*+["']?(\{\{[^{}]*+\}\})""")
_STAND_IN = re.compile(r"<.*>|[Ss]tring|[Bb]earer|(?i:pass|secret|token|api.?key|password)")


class _Lifter:
    def __init__(self, values: Values) -> None:
        self.variables, self.secret = dict(values.variables), set(values.secret)
        self._lifted: dict[str, str] = {}

    def request(self, request: Request) -> Request:
        body = request.body
        fields = (
            field._replace(value=self._named(field.name, field.value)) for field in body.fields
        )
        return request._replace(
            url=self._url(request.url),
            query=self._pairs(request.query),
            path_params=self._pairs(request.path_params),
            headers=self._pairs(request.headers),
            body=body._replace(text=self._text(body.text), fields=tuple(fields)),
            auth=request.auth and tuple(tuple(map(self._auth, way)) for way in request.auth),
        )

    def _url(self, url: str) -> str:
        if (login := urls.split_login(url)[1]) and login[1]:
            url = url.replace(f":{login[1]}@", f":{self._whole(login[1])}@", 1)
        return self._text(url)

    def _auth(self, auth: Auth) -> Auth:
        # Many APIs take the key as the user name.
        is_key = auth.place == "basic" and (not auth.secret or _could_be_key(auth.name))
        name = self._whole(auth.name) if is_key else auth.name
        return auth._replace(name=name, secret=self._whole(auth.secret))

    def _pairs(self, pairs: Pairs) -> Pairs:
        return tuple((name, value and self._named(name, value)) for name, value in pairs)

    def _named(self, name: str, value: str) -> str:
        return self._whole(value) if _is_secret(name, value) else self._text(value)

    def _text(self, text: str) -> str:
        for name, reference in _NAMED_REFERENCE.findall(text) if "{{" in text else ():
            if _NAMES.sense(name) in CERTAIN:
                self._whole(reference)
        return "".join(self._whole(piece) if hit else piece for piece, hit in _pieces(text))

    def _whole(self, text: str) -> str:
        scheme = _SCHEME.match(text)
        assert scheme
        rest = text[scheme.end() :]
        self.secret.update(_patterns(rest))
        if not _OUTER_REFERENCE.sub("", rest).strip():
            return text
        name = self._lifted.setdefault(rest, f"$secret{len(self._lifted) + 1}")
        self.variables[name] = rest
        self.secret.add(name)
        return f"{scheme[0]}{{{{{name}}}}}"


def lift_credentials(collection: Collection) -> Collection:
    """Its `values.secret` then holds a pattern for each variable that is used as a credential."""
    lifter = _Lifter(collection.values)
    requests = tuple(map(lifter.request, collection.requests))
    values = Values(lifter.variables, frozenset(lifter.secret))
    return collection._replace(requests=requests, values=values)


def secret_names(everything: Sequence[Values]) -> set[str]:
    """By mark, use or name, and whatever those refer to."""
    texts: dict[str, list[str]] = {}
    for name, text in (pair for values in everything for pair in values.variables.items()):
        texts.setdefault(name, []).append(text)
    pending = [name for values in everything for name in values.secret]
    pending += [name for name in texts if any(_is_secret(name, text) for text in texts[name])]
    found: set[str] = set()
    while pending:
        if (pattern := pending.pop()) not in found:
            found.add(pattern)
            pending += (
                [name for name in texts if fnmatchcase(name, pattern)] if "*" in pattern else []
            )
            pending += [name for text in texts.get(pattern, ()) for name in _patterns(text)]
    return found


def bind(values: Values, origins: frozenset[str], *, is_operators: bool) -> Layer:
    """What the operator stores is also held back wherever it merely looks like a key."""

    def is_bound(name: str, value: str) -> bool:
        is_suspect = is_operators and _could_be_key(value)
        return bool(value and (name in values.secret or is_suspect or _findings(value)))

    return layer(
        {
            name: Variable(value, origins if is_bound(name, value) else None)
            for name, value in values.variables.items()
        }
    )


def learn(credentials: Credentials, values: Values, *, plain_words: bool) -> None:
    """Collections are full of sample passwords such as `example`, which answers must keep."""
    for secret in _secret_parts(values):
        is_word = secret.isalpha() and not _could_be_key(secret)
        is_real = not _STAND_IN.fullmatch(secret) and not REFERENCE.search(secret)
        if is_real and (plain_words or not is_word):
            credentials.add(secret)


def _secret_parts(values: Values) -> Iterator[str]:
    for name, value in values.variables.items():
        data = to_bytes(value)
        whole = credential(data, 0, len(data), name) if name in values.secret else ()
        for finding in (*_findings(value), *whole):
            yield from map(to_text, finding.chase)


def without_credentials(text: str) -> str:
    return "".join(HIDDEN if hit else piece for piece, hit in _pieces(text))


def _is_secret(name: str, value: str) -> bool:
    if REFERENCE.fullmatch(value):
        return _NAMES.sense(name) is not Sense.NEVER
    is_hinted = _HINT.search(name) and _could_be_key(value)
    return bool(is_hinted) or is_credential(_NAMES.sense(name), to_bytes(value))


def _could_be_key(value: str) -> bool:
    return "{{" not in value and could_be_credential(to_bytes(value))


def _patterns(text: str) -> list[str]:
    """`{{key-{{stage}}}}` gives `key-*`."""
    names = _OUTER_REFERENCE.findall(text)
    return [REFERENCE.sub("*", glob.escape(name)) if "{{" in name else name for name in names]


def _findings(text: str) -> list[Finding]:
    return _RULES.find(layers(to_bytes(text))) if len(text) > 8 else []


def _pieces(text: str) -> Iterator[tuple[str, bool]]:
    """The text in order, each piece with whether it is a credential."""
    data, position = to_bytes(text), 0
    for finding in sorted(_findings(text), key=lambda finding: (finding.start, -finding.end)):
        if finding.end > position:
            start = max(position, finding.start)
            yield to_text(data[position:start]), False
            yield to_text(data[start : finding.end]), True
            position = finding.end
    yield to_text(data[position:]), False
