"""The SQL that picks one page of a list of calls."""

from typing import Any

from mcpeak_recorder.store.rows import arguments_key, storable
lazy from mcpeak_recorder.store.search import Search

_OPERATION = ("t.tool", "t.case_id", "t.arguments")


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

    def search_interactions(self, search: Search | None) -> None:
        if search:
            own = search.holds(*_OPERATION, "t.answer", "t.error")
            caused = f"h.tool_call = t.id AND ({search.in_http_call()})"
            self._conditions.append(
                f"({own} OR EXISTS (SELECT 1 FROM http_calls h WHERE {caused}))"
            )
            self.parameters |= search.parameters

    def search_http_calls(self, search: Search | None) -> None:
        if search:
            self._conditions.append(f"({search.holds(*_OPERATION)} OR {search.in_http_call()})")
            self.parameters |= search.parameters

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
