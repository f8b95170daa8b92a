"""Telling which values are credentials, by the recorder's rules and by how they are used."""

import fnmatch
import glob
import re
from collections.abc import Callable, Iterator, Sequence

from mcpeak.adapter.credentials import Credentials
from mcpeak.bridge.model import Values
from mcpeak.bridge.variables import REFERENCE
from mcpeak_recorder.redaction.escapes import layers
from mcpeak_recorder.redaction.findings import Finding, credential
from mcpeak_recorder.redaction.rules import Rules
from mcpeak_recorder.redaction.text import to_bytes, to_text
from mcpeak_recorder.redaction.vocabulary import (
    Names,
    could_be_credential,
    is_credential,
    may_name_credential,
    names_credential,
)

HIDDEN = "(hidden)"
OUTER_REFERENCE = re.compile(r"\{\{((?>[^{}]|\{\{[^{}]*+\}\})*+)\}\}")

_RULES = Rules(Names())
_SESSION_NAME = re.compile(r"(?i)sess|sid$")
_LONG_COOKIE = 16
_STAND_IN = re.compile(r"<.*>|[Ss]tring|[Bb]earer|(?i:pass|secret|token|api.?key|password)")


def is_secret(name: str, value: str) -> bool:
    if REFERENCE.fullmatch(value):
        return may_name_credential(name)
    return names_credential(name) if "{{" in value else is_credential(name, value)


def could_be_key(value: str) -> bool:
    return "{{" not in value and could_be_credential(value)


def findings_in(text: str) -> list[Finding]:
    return _RULES.find(layers(to_bytes(text))) if len(text) > 8 else []


def replace_credentials(text: str, replacement: Callable[[str], str]) -> str:
    if not (findings := findings_in(text)):
        return text
    data, position = to_bytes(text), 0
    pieces: list[str] = []
    for finding in sorted(findings, key=lambda finding: (finding.start, -finding.end)):
        if finding.end > position:
            start = max(position, finding.start)
            pieces += to_text(data[position:start]), replacement(to_text(data[start : finding.end]))
            position = finding.end
    return "".join([*pieces, to_text(data[position:])])


def without_credentials(text: str) -> str:
    return replace_credentials(text, lambda _: HIDDEN)


def referred_names(text: str) -> list[str]:
    """A name that is built from another variable is a pattern: `{{key-{{stage}}}}` is `key-*`."""
    names = OUTER_REFERENCE.findall(text)
    return [REFERENCE.sub("*", glob.escape(name)) if "{{" in name else name for name in names]


def secret_names(everything: Sequence[Values]) -> frozenset[str]:
    """The variables that are secret by mark, use or name, and all that those refer to."""
    texts: dict[str, list[str]] = {}
    for values in everything:
        for name, text in values.variables.items():
            texts.setdefault(name, []).append(text)
    pending = [name for values in everything for name in values.secret]
    pending += [name for name in texts if any(is_secret(name, text) for text in texts[name])]
    found: set[str] = set()
    while pending:
        if (pattern := pending.pop()) in found:
            continue
        found.add(pattern)
        if "*" in pattern:
            pending += filter(re.compile(fnmatch.translate(pattern)).match, texts)
        pending += [name for text in texts.get(pattern, ()) for name in referred_names(text)]
    return frozenset(found)


def learn_variables(credentials: Credentials, values: Values, *, plain_words: bool = True) -> None:
    """Collections are full of sample passwords such as `example`, which answers must keep."""
    for secret in _secret_parts(values):
        is_word = secret.isalpha() and not could_be_key(secret)
        is_real = not _STAND_IN.fullmatch(secret) and not REFERENCE.search(secret)
        if is_real and (plain_words or not is_word):
            credentials.add(secret)


def learn_cookie(credentials: Credentials, set_cookie: str) -> None:
    """A short value under a harmless name, as in `user=20471133`, is data that answers keep."""
    name, _, value = set_cookie.partition(";")[0].partition("=")
    name, value = name.strip(), value.strip(' \t"')
    is_suspect = len(value) >= _LONG_COOKIE or _SESSION_NAME.search(name)
    if is_secret(name, value) or (is_suspect and could_be_key(value)):
        credentials.add(value)


def _secret_parts(values: Values) -> Iterator[str]:
    for name, value in values.variables.items():
        data = to_bytes(value)
        whole = credential(data, 0, len(data), name) if name in values.secret else ()
        for finding in (*findings_in(value), *whole):
            yield from map(to_text, finding.chase)
