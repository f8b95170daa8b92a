"""Telling which values are credentials, by the recorder's rules and by how they are used."""

import fnmatch
import glob
import re
from collections.abc import Iterator, Sequence

from mcpeak.adapter.credentials import Credentials
from mcpeak.bridge.model import Values
from mcpeak.bridge.variables import REFERENCE
from mcpeak_recorder import (
    could_be_credential,
    credential_in_cookie,
    credentials_in,
    is_credential,
    may_name_credential,
    names_credential,
    replace_credentials,
)

HIDDEN = "(hidden)"
OUTER_REFERENCE = re.compile(r"\{\{((?>[^{}]|\{\{[^{}]*+\}\})*+)\}\}")

_STAND_IN = re.compile(r"<.*>|[Ss]tring|[Bb]earer|(?i:pass|secret|token|api.?key|password)")


def is_secret(name: str, value: str) -> bool:
    if REFERENCE.fullmatch(value):
        return may_name_credential(name)
    return names_credential(name) if "{{" in value else is_credential(name, value)


def could_be_key(value: str) -> bool:
    return "{{" not in value and could_be_credential(value)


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
    if value := credential_in_cookie(set_cookie):
        credentials.add(value)


def _secret_parts(values: Values) -> Iterator[str]:
    for name, value in values.variables.items():
        yield from credentials_in(value, is_credential=name in values.secret)
