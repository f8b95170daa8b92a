"""The form in which a person answers what a server asks of its client."""

from typing import Any, Literal

from mcpeak.protocol.revisions import Json, member
from mcpeak_dashboard.forms.schema_form import SchemaForm

Action = Literal["accept", "decline", "cancel"]
ELICIT, SAMPLE, ROOTS = "elicitation/create", "sampling/createMessage", "roots/list"

_TEXT = {"type": "string"}
_ROOT = {"type": "object", "properties": {"uri": _TEXT, "name": _TEXT}, "required": ["uri"]}
_SCHEMAS = {
    SAMPLE: {"properties": {"text": _TEXT}, "required": ["text"]},
    ROOTS: {"properties": {"roots": {"type": "array", "items": _ROOT}}, "required": ["roots"]},
}


class Reply:
    """`name` is that of its form among the fields, and new for each request."""

    def __init__(self, method: str, params: Any, name: str, fields: dict[str, str]) -> None:
        self.method = method
        self.params: Json = params if isinstance(params, dict) else {}
        schema = _SCHEMAS.get(method) or self.params.get("requestedSchema")
        self.form = SchemaForm(schema, name, fields) if schema else None
        if self.form and f"{name}:as" not in fields and (defaults := _defaults(schema)):
            self.form.fill(defaults)

    def result(self, action: Action) -> Json:
        if self.method == ELICIT and (action != "accept" or not self.form):
            return {"action": action}
        value = self.form.value() if self.form else {}
        if self.method == ELICIT:
            return {"action": action, "content": value}
        if self.method == ROOTS:
            return {"roots": [], **value}
        content = {"type": "text", "text": value.get("text", "")}
        return {"role": "assistant", "content": content, "model": "none", "stopReason": "endTurn"}


def _defaults(schema: Any) -> Json:
    properties = member(schema, "properties")
    fields = properties.items() if isinstance(properties, dict) else ()
    return {name: f["default"] for name, f in fields if isinstance(f, dict) and "default" in f}
