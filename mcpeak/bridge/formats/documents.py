"""Telling what a document is. Errors quote none of it, since it may hold credentials."""

import re
from collections.abc import Callable
from typing import Any

from mcpeak.bridge.formats import openapi, postman
from mcpeak.bridge.formats.faults import well_formed
from mcpeak.bridge.formats.references import References
from mcpeak.bridge.model import Collection, Values
from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.errors import UserError
lazy from mcpeak.bridge.formats import yaml_text

_OTHER_DOCUMENTS = [
    ("requests", "a Postman v1 collection", "Export it again as Collection v2.1."),
    ("swagger", "a Swagger 2.0 description", "Convert it to OpenAPI 3."),
    ("values", "a Postman environment", "Give it as the environment."),
]
# Most descriptions are one file, and a large one is slow to walk.
_REFERENCE_TO_FILE = re.compile(r"""\$ref["']?\s*+:\s*+["']?+[^#]""")


def parse_collection(text: str, address: str, read_beside: Callable[[str], str]) -> Collection:
    """`address` is the URL that the text came from, if any. `read_beside` takes a relative path."""

    def parse_beside(path: str) -> Any:
        return _parse_document(read_beside(path), "The file")

    document = _parse(text, "The source", "collection")
    with well_formed("The source"):
        if str(document.get("openapi", "")).startswith("3."):
            has_parts = _REFERENCE_TO_FILE.search(text)
            references = References(document, parse_beside if has_parts else None)
            return openapi.read_description(document, address, references)
        if "item" in document:
            return postman.read_collection(document)
    for key, kind, hint in _OTHER_DOCUMENTS:
        if key in document:
            raise UserError(f"The source is {kind}.", hint)
    raise UserError(
        "The source is neither a Postman collection nor an OpenAPI 3 description.",
        "A collection has `item` at its top, and a description `openapi`.",
    )


def parse_environment(text: str) -> Values:
    document = _parse(text, "The environment", "environment")
    if "values" not in document:
        raise UserError("The environment is not one of Postman's.", "It needs a `values` list.")
    with well_formed("The environment"):
        return postman.read_values(document["values"])


def _parse(text: str, subject: str, wrapper: str) -> dict[str, Any]:
    document = _parse_document(text, subject)
    # The Postman API wraps what it returns.
    document = document.get(wrapper, document) if isinstance(document, dict) else None
    return document if isinstance(document, dict) else {}


def _parse_document(text: str, subject: str) -> Any:
    if not text.strip():
        raise UserError(f"{subject} is empty.", "Export it again.")
    is_json = text.lstrip().startswith(("{", "[", "//", "/*"))
    try:
        return jsontext.parse(text) if is_json else _parse_yaml(text)
    except ValueError as error:
        raise UserError(
            f"{subject} is not valid {'JSON' if is_json else 'JSON or YAML'}: {error}.",
            "Fix it or export it again.",
        ) from None


def _parse_yaml(text: str) -> Any:
    return yaml_text.parse(text)
