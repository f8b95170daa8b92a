"""Showing where a recording hides a value."""

import re
from collections.abc import Iterable, Mapping
from urllib.parse import unquote

from markupsafe import Markup, escape

from mcpeak_recorder import PLACEHOLDER, Hidden

_ESCAPED_LETTERS = re.compile("(?:%[89A-Fa-f][0-9A-Fa-f])+")
_MARK = Markup('<mark class="redacted">{}</mark>')
_MARK_WITH_RULE = Markup(
    '<mark class="redacted" data-rule="{1}" title="Hidden by the {1} rule">{0}</mark>'
)


def marked(text: str, rules: Mapping[str, str] | None = None) -> Markup:
    """Escape text and mark its placeholders. `rules` says which rule made each."""
    parts, end = [], 0
    for match in PLACEHOLDER.finditer(text):
        rule = rules.get(match[0]) if rules else None
        mark = _MARK_WITH_RULE.format(match[0], rule) if rule else _MARK.format(match[0])
        parts += [escape(text[end : match.start()]), mark]
        end = match.end()
    return Markup().join([*parts, text[end:]])


def rules_by_placeholder(notes: Iterable[Hidden]) -> dict[str, str]:
    return {found: note.rule for note in notes for found in PLACEHOLDER.findall(note.placeholder)}


def readable_url(url: str) -> str:
    """Letters are decoded. An escape that changes what the URL means, or would not show, stays."""

    def decode(escapes: re.Match[str]) -> str:
        text = unquote(escapes[0], errors="surrogateescape")
        return text if text.isprintable() else escapes[0]

    return _ESCAPED_LETTERS.sub(decode, url)


def brief_url(url: str) -> Markup:
    """A URL for a list: without its scheme, and with dots for what is hidden."""
    pieces = PLACEHOLDER.split(readable_url(url[:600]).partition("://")[2])
    return Markup('<span class="label-dots" title="Hidden">•••</span>').join(pieces)
