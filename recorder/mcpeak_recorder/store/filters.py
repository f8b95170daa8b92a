"""The SQL that picks one page of a list of calls."""

import json
from typing import Any

from mcpeak_recorder.redaction.placeholders import label
from mcpeak_recorder.redaction.text import to_bytes
from mcpeak_recorder.store.tables import arguments_key, storable

TOOL_CALL_HAS_TEXT = "t.tool {like} OR t.case_id {like} OR t.arguments {like}"
ANSWER_HAS_TEXT = "t.answer {like} OR t.error {like}"
HTTP_CALL_HAS_TEXT = """h.method || ' ' || h.url {like} OR instr(h.url, :path) OR EXISTS (
    SELECT 1 FROM messages m WHERE m.id IN (2 * h.id, 2 * h.id + 1)
    AND (m.headers {like} OR CAST(m.body AS TEXT) {like}))"""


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

    def search(self, text: str | None, salt: bytes, *conditions: str) -> None:
        """A path is found by its labels, so one can search for what the file does not hold."""
        if not (text := storable(text or "").strip()[:1000]):
            return
        from urllib.parse import quote, quote_plus

        segments = text.strip("/").split("/")
        self.parameters["path"] = "/".join(label(salt, to_bytes(part)) for part in segments)
        alternatives = []
        for n, spelling in enumerate({text, json.dumps(text)[1:-1], quote(text), quote_plus(text)}):
            escaped = spelling.replace("\\", "\\\\").replace("%", "\\%").replace("_", "\\_")
            self.parameters[f"text{n}"] = f"%{escaped}%"
            alternatives.append(" OR ".join(conditions).format(like=f"LIKE :text{n} ESCAPE '\\'"))
        self._conditions.append(f"({' OR '.join(alternatives)})")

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
