"""What a user chose to hide in one recording. It is kept there, for each later run to follow."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Self

from mcpeak_recorder.base.errors import UserError
from mcpeak_recorder.model import Facts
from mcpeak_recorder.redaction import placeholders
from mcpeak_recorder.redaction.findings import Finding, found
from mcpeak_recorder.redaction.text import to_bytes

FACT = "hide"


@dataclass(frozen=True, kw_only=True, slots=True)
class Choices:
    names: tuple[str, ...] = ()
    patterns: tuple[str, ...] = ()
    digests: tuple[str, ...] = ()
    """For each value, the lengths of its words and gaps, and its salted digest."""

    @classmethod
    def from_facts(cls, facts: Facts) -> Self:
        stored = facts.get(FACT, {})
        try:
            choices = cls(**{key: tuple(map(str, items)) for key, items in stored.items()})
            for pattern in choices.patterns:
                re.compile(pattern)
            ChosenValues(choices.digests, b"")
        except (
            AttributeError,
            LookupError,
            TypeError,
            ValueError,
            OverflowError,
            re.error,
        ) as error:
            raise UserError(
                f"The recording's list of what to hide is damaged: {error}.",
                f"Restore `facts.{FACT}` from version control, or remove it.",
            ) from None
        return choices

    def as_facts(self) -> dict[str, Any]:
        lists = {"names": self.names, "patterns": self.patterns, "digests": self.digests}
        return {FACT: {key: list(items) for key, items in lists.items() if items}}

    def adding(
        self, names: Iterable[str], patterns: Iterable[str], digests: Iterable[str]
    ) -> Choices:
        return Choices(
            names=tuple(sorted({*self.names, *names})),
            patterns=tuple(sorted({*self.patterns, *patterns})),
            digests=tuple(sorted({*self.digests, *digests})),
        )


def digest(value: str, salt: bytes) -> str:
    data = to_bytes(value)
    lengths = [str(len(part)) for part in re.split(rb"([^A-Za-z0-9]+)", data)]
    return " ".join([*lengths, placeholders.label(salt, data).removeprefix("redacted-")])


class ChosenValues:
    """Finds values that it does not know, by testing each text with the same outline."""

    def __init__(self, digests: Iterable[str], salt: bytes) -> None:
        self._salt = salt
        self._labels = {"redacted-" + each.split()[-1] for each in digests}
        self._outlines = [re.compile(each) for each in set(map(_outline, digests))]

    def find(self, data: bytes) -> Iterator[Finding]:
        for outline in self._outlines:
            for match in outline.finditer(data):
                if placeholders.label(self._salt, match[1]) in self._labels:
                    yield found(data, *match.span(1), "value")


def _outline(digest: str) -> bytes:
    lengths = [int(length) for length in digest.split()[:-1]]
    classes = (b"[A-Za-z0-9]", b"[^A-Za-z0-9]")
    parts = [b"%s{%d}" % (classes[index % 2], length) for index, length in enumerate(lengths)]
    before = b"(?<![A-Za-z0-9])" if lengths[:1] != [0] else b""
    after = b"(?![A-Za-z0-9])" if lengths[-1:] != [0] else b""
    return b"%s(?=(%s)%s)" % (before, b"".join(parts), after)
