"""What a server offers to call, read or get, each with the schema of what a person fills in."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple, Self
from urllib.parse import quote

from mcpeak.mock.templates import UriTemplate
from mcpeak.protocol.revisions import Json
from mcpeak_recorder import Operation, ServerDescription

_TEXT = {"type": "string"}
# For each operator of RFC 6570: what comes first, and what stands between the values.
_OPERATORS = {"": ("", ","), "+": ("", ","), "#": ("#", ","), "?": ("?", "&"), "&": ("&", "&")}


class Offer(NamedTuple):
    """`kind` is the key of the list that declares it, such as `resourceTemplates`."""

    kind: str
    name: str
    declaration: Json

    @classmethod
    def of(cls, kind: str, declaration: Json) -> Self:
        key = {"resources": "uri", "resourceTemplates": "uriTemplate"}.get(kind, "name")
        return cls(kind, str(declaration.get(key, "")), declaration)

    @property
    def key(self) -> str:
        return f"{self.kind}:{self.name}"

    @property
    def description(self) -> str:
        return str(self.declaration.get("description") or "")

    @property
    def verb(self) -> str:
        return {"tools": "Call", "prompts": "Get"}.get(self.kind, "Read")

    @property
    def schema(self) -> Any:
        """None where there is nothing to fill in."""
        if self.kind == "tools":
            return self.declaration.get("inputSchema", {})
        if self.kind == "resourceTemplates":
            return _object(dict.fromkeys(UriTemplate(self.name).variables, _TEXT), [])
        if self.kind == "resources":
            return None
        listed = self.declaration.get("arguments")
        named = (
            [a for a in listed if isinstance(a, dict) and "name" in a]
            if isinstance(listed, list)
            else []
        )
        properties = {a["name"]: _TEXT | {"description": a.get("description", "")} for a in named}
        return _object(properties, [a["name"] for a in named if a.get("required")])

    def operation(self, arguments: Json) -> Operation:
        if self.kind == "tools":
            return Operation(method="tools/call", name=self.name, params=arguments)
        if self.kind == "prompts":
            return Operation(method="prompts/get", name=self.name, params=arguments)
        uri = self.name if self.kind == "resources" else _expanded(self.name, arguments)
        return Operation(method="resources/read", name=uri)

    def arguments_of(self, operation: Operation) -> Json | None:
        """What was filled in for an operation, if it is one of this offer's."""
        if operation.method != self.operation({}).method:
            return None
        if self.kind == "resourceTemplates":
            return UriTemplate(self.name).match(operation.name)
        return operation.params if operation.name == self.name else None


def offers_of(server: ServerDescription) -> list[Offer]:
    lists = {
        "tools": server.tools,
        "resources": server.resources,
        "resourceTemplates": server.resource_templates,
        "prompts": server.prompts,
    }
    return [Offer.of(kind, each) for kind, listed in lists.items() for each in listed or ()]


def _object(properties: Json, required: list[str]) -> Json:
    schema = {"type": "object", "properties": properties, "required": required}
    return schema | {"additionalProperties": False}


def _expanded(template: str, values: Mapping[str, Any]) -> str:
    def expand(expression: re.Match[str]) -> str:
        operator, specs = expression.groups()
        first, between = _OPERATORS.get(operator, (operator, operator))
        pieces = []
        for spec in specs.split(","):
            name = spec.partition(":")[0].rstrip("*")
            if name in values:
                is_raw = operator in ("+", "#") or spec.endswith("*")
                value = quote(str(values[name]), safe=":/?#[]@!$&'()*+,;=%" if is_raw else "")
                pieces.append(f"{name}={value}" if operator in ("?", "&", ";") else value)
        return first + between.join(pieces) if pieces else ""

    return re.sub(r"\{([+#./;?&]?)([^{}]*)\}", expand, template)
