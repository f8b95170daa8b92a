"""The SQL that picks one page of a list of calls."""

import json
from typing import Any

from mcpeak_recorder.redaction.placeholders import label
from mcpeak_recorder.redaction.text import to_bytes
from mcpeak_recorder.store.rows import arguments_key, storable

_MAX_SEARCH = 1000
_LITERAL = str.maketrans({character: "\\" + character for character in "\\%_"})
_TOOL_CALL = ("t.tool", "t.case_id", "t.arguments")


class Filter:
    def __init__(self, tool: str | None, arguments: Any) -> None:
        self.parameters: dict[str, Any] = {}
        self._conditions = ["1"]
        # The `+` leaves the choice to the narrower index.
        self.equal("t.tool" if arguments is None else "+t.tool", tool)
        self.equal("t.arguments_key", None if arguments is None else arguments_key(arguments))

    def equal(self, column: str, value: object) -> None:
        if value is not None and value != "":
            name = f"p{len(self.parameters)}"
            self.parameters[name] = storable(value) if isinstance(value, str) else value
            self._conditions.append(f"{column} = :{name}")

    def search_interactions(self, text: str | None, salt: bytes) -> None:
        if spellings := self._bind_search(text, salt):
            own = _holds(spellings, *_TOOL_CALL, "t.answer", "t.error")
            caused = f"h.tool_call = t.id AND ({_http_call_holds(spellings)})"
            self._conditions.append(
                f"({own} OR EXISTS (SELECT 1 FROM http_calls h WHERE {caused}))"
            )

    def search_http_calls(self, text: str | None, salt: bytes) -> None:
        if spellings := self._bind_search(text, salt):
            cause = _holds(spellings, *_TOOL_CALL)
            self._conditions.append(f"({cause} OR {_http_call_holds(spellings)})")

    def page(
        self, order: str, bound: str, after: int, before: int | None, limit: int | None
    ) -> str:
        """`bound` gives the `order` columns of the row whose id stands for `{}`."""
        self.parameters |= {
            "after": after,
            "before": before,
            "limit": -1 if limit is None else limit,
        }
        if after:
            self._conditions.append(f"({order}) > ({bound.format(':after')})")
        if before is not None:
            self._conditions.append(f"({order}) < ({bound.format(':before')})")
            order = order.replace(",", " DESC,") + " DESC"
        return f"WHERE {' AND '.join(self._conditions)} ORDER BY {order} LIMIT :limit"

    def _bind_search(self, text: str | None, salt: bytes) -> list[str]:
        """Gives a parameter for each spelling. A hidden path is found by its labels."""
        if not (text := storable(text or "").strip()[:_MAX_SEARCH]):
            return []
        from urllib.parse import quote, quote_plus

        segments = text.strip("/").split("/")
        self.parameters["path"] = "/".join(label(salt, to_bytes(part)) for part in segments)
        spellings = {text, json.dumps(text)[1:-1], quote(text), quote_plus(text)}
        patterns = {f"text{n}": f"%{each.translate(_LITERAL)}%" for n, each in enumerate(spellings)}
        self.parameters |= patterns
        return list(patterns)


def _holds(spellings: list[str], *columns: str) -> str:
    pairs = ((column, name) for column in columns for name in spellings)
    return " OR ".join(f"{column} LIKE :{name} ESCAPE '\\'" for column, name in pairs)


def _http_call_holds(spellings: list[str]) -> str:
    line = _holds(spellings, "h.method || ' ' || h.url")
    message = _holds(spellings, "m.headers", "CAST(m.body AS TEXT)")
    return f"""{line} OR instr(h.url, :path) OR EXISTS (
        SELECT 1 FROM messages m WHERE m.id BETWEEN 2 * h.id AND 2 * h.id + 1 AND ({message}))"""
