"""The SQL that finds a text in calls, however it is spelt there and although paths are hidden."""

import json
import re
import sqlite3
from functools import lru_cache
from urllib.parse import quote, quote_plus

from mcpeak_recorder.base.charsets import charset_of
from mcpeak_recorder.base.urls import split_url
from mcpeak_recorder.redaction import placeholders
from mcpeak_recorder.redaction.escapes import unescaped
from mcpeak_recorder.redaction.text import to_bytes
from mcpeak_recorder.store.rows import storable

_MAX_LENGTH = 1000
_MAX_QUERY_PAIRS = 20
_LITERAL = str.maketrans({character: "\\" + character for character in "\\%_"})
_CONTENT_TYPE = re.compile(r'(?i)\["content-type", "((?:[^"\\]|\\.)*)"')


class Search:
    """In its conditions, `h` is the table of HTTP calls."""

    def __init__(self, text: str, salt: bytes, database: sqlite3.Connection) -> None:
        self.parameters: dict[str, str] = {}
        self._text, self._salt = storable(text).strip()[:_MAX_LENGTH], salt
        text = self._text
        spellings = {text, json.dumps(text)[1:-1], quote(text), quote_plus(text)}
        self._patterns = [self._like(spelling) for spelling in spellings]
        # LIKE is far quicker, but knows upper and lower case only in ASCII.
        if not text.isascii():
            database.create_function("has_text", 3, _has_text, deterministic=True)

    def holds(self, *columns: str, headers: str = "''") -> str:
        if not self._text.isascii():
            text = self._bind(self._text)
            found = (f"has_text({text}, CAST({column} AS BLOB), {headers})" for column in columns)
            return " OR ".join(found)
        return " OR ".join(f"{column} {like}" for column in columns for like in self._patterns)

    def in_http_call(self) -> str:
        message = [self.holds("m.headers"), self.holds("CAST(m.body AS TEXT)", headers="m.headers")]
        if line := re.fullmatch(r"([\w-]+):\s*(.*)", self._text):
            stored = json.dumps(line.groups()).removesuffix('"]')
            message.append(f"m.headers {self._like(stored)}")
        return f"""{self.holds("h.method || ' ' || h.url")} OR {self._in_url()} OR EXISTS (
            SELECT 1 FROM messages m WHERE m.id BETWEEN 2 * h.id AND 2 * h.id + 1
            AND ({" OR ".join(message)}))"""

    def _in_url(self) -> str:
        """A path is found by its labels, and a hidden value in the query fits any."""
        method, address = "", self._text
        if line := re.fullmatch(r"([A-Z]+) +(\S+)", self._text):
            method, address = line.groups()
        if re.match(r"(?:localhost|[\w-]+(?:\.[\w-]+)+)(?::\d+)?/", address):
            address = f"//{address}"
        url = split_url(address)
        path = "/".join(map(self._label, url.path.strip("/").split("/")))
        if not path:
            return "0"
        conditions = [f"instr(h.url, {self._bind(path)})"]
        if method:
            conditions.append(f"h.method = {self._bind(method)}")
        if url.host:
            conditions.append(f"h.host = {self._bind(url.host)}")
        for pair in filter(None, url.query.split("&")[:_MAX_QUERY_PAIRS]):
            hidden = self._like(f"{pair.partition('=')[0]}=redacted-")
            conditions.append(f"(h.url {self._like(pair)} OR h.url {hidden})")
        return f"({' AND '.join(conditions)})"

    def _label(self, segment: str) -> str:
        if not segment or placeholders.in_text(segment):
            return segment
        return placeholders.label(self._salt, unescaped(to_bytes(segment)))

    def _like(self, text: str) -> str:
        pattern = self._bind(f"%{text.translate(_LITERAL)}%")
        return f"LIKE {pattern} ESCAPE '\\'"

    def _bind(self, value: str) -> str:
        name = f"search{len(self.parameters)}"
        self.parameters[name] = value
        return f":{name}"


def _has_text(text: str, data: bytes | None, headers: str) -> bool:
    if not data:
        return False
    declared = _CONTENT_TYPE.search(headers)
    charset = charset_of(declared[1].replace("\\", "") if declared else "", data)
    return bool(_any_spelling(text).search(data.decode(charset, errors="replace")))


@lru_cache(maxsize=8)
def _any_spelling(text: str) -> re.Pattern[str]:
    """Each character in either case: plain, or escaped for JSON or for a URL."""

    def spellings(character: str) -> str:
        cases = {character, character.lower(), character.upper()}
        escaped = [(each, json.dumps(each)[1:-1], quote(each), quote_plus(each)) for each in cases]
        distinct = {each.lower() for forms in escaped for each in forms}
        return "|".join(map(re.escape, distinct))

    return re.compile("".join(f"(?:{spellings(character)})" for character in text), re.IGNORECASE)
