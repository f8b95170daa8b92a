"""Rules about a tool's parameters, nested ones too."""

import re
from collections.abc import Iterator

from mcpeak.generate.document import Document
from mcpeak.generate.numbers import limit_of
from mcpeak.generate.shapes import Node
from mcpeak.generate.strings import words_of
from mcpeak.lint.findings import CREDENTIAL_REASON, Finding
from mcpeak_recorder import names_credential
from mcpeak_recorder.base.jsonpath import JsonPath, format_path

# These match a name's words, joined by spaces.
_AMOUNT = re.compile(
    r"(.* )?(timeout|wait|delay|sleep)( .*)?"
    r"|(.* )?(limit|count|retries|attempts|per page|(page|batch|chunk) size|top [kn])"
    r"|(max|num|number of) (results|items|rows|records|pages|entries|hits|files|lines|tokens|depth)"
    r"|pagesize"
)
_INTERNAL = re.compile(
    r"(api )?base (url|uri)|api (url|host|endpoint)|endpoint url|(https? )?proxy( url| server)?"
    r"|debug( mode)?|insecure|(verify|ignore|skip) (ssl|tls)( \w+)?|(ssl|tls) verify"
    r"|connection string|dsn|(db|database) (url|uri|host)"
)
_VAGUE = re.compile(r"args?|data|input|obj|options|opts|param(eter)?s?|payload|val(ue)?|[a-z]")


def parameter_findings(tool: str, document: Document) -> Iterator[Finding]:
    for path, node in _parameters(document):
        for rule, reason in _faults(node, is_nested=len(path) > 1):
            yield Finding(rule, tool, reason, format_path(path))


def _parameters(document: Document) -> Iterator[tuple[JsonPath, Node]]:
    """Each once, however often its definition is used."""
    places: list[tuple[JsonPath, Node]] = [((), document.root)]
    seen = {document.root}
    for path, node in places:
        if path and isinstance(path[-1], str):
            yield path, node
        for shape in node.shapes:
            children: dict[str | int, Node] = {name: shape.field(name) for name in shape.declared}
            if shape.kind == "array":
                children |= {index: shape.item(index) for index in range(shape.tuple_length + 1)}
            for key, child in children.items():
                if child not in seen:
                    seen.add(child)
                    places.append(((*path, key), child))


def _faults(node: Node, is_nested: bool) -> Iterator[tuple[str, str]]:
    words, kinds = " ".join(words_of(node.name)), {shape.kind for shape in node.shapes}
    numbers = [shape for shape in node.shapes if shape.json_type == "number"]
    if "string" in kinds and names_credential(node.name):
        yield "credential-parameter", CREDENTIAL_REASON
    elif not is_nested and _INTERNAL.fullmatch(words):
        yield "internal-parameter", "An agent cannot know this setting, and can misdirect it."
    if _AMOUNT.fullmatch(words) and any(not limit_of(shape, 1) for shape in numbers):
        yield "no-maximum", "An agent may ask for any amount, and stall or flood itself."
    explained = (
        numbers or "enum" in kinds or any(s.every("description") or s.declared for s in node.shapes)
    )
    if not is_nested and not explained and _VAGUE.fullmatch(node.name.lower()):
        yield "missing-description", "Its name alone does not tell an agent what to send."
