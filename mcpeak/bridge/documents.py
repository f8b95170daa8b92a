"""Telling what a document is. Errors quote none of it, since it may hold credentials."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from mcpeak import jsontext
from mcpeak.bridge import openapi, postman
from mcpeak.bridge.model import Collection, Values
from mcpeak_recorder.errors import UserError


def parse_collection(text: str, subject: str, address: str = "") -> Collection:
    """`subject` reads like "The source a.json"."""
    document = _parse(text, subject, "collection")
    with _well_formed(subject):
        if str(document.get("openapi", "")).startswith("3."):
            return openapi.read_description(document, address)
        if "item" in document:
            return postman.read_collection(document)
    if "requests" in document:
        raise UserError(
            f"{subject} is a Postman v1 collection.", "Export it again as Collection v2.1."
        )
    if "swagger" in document:
        raise UserError(f"{subject} is a Swagger 2.0 description.", "Convert it to OpenAPI 3.")
    if "values" in document:
        raise UserError(f"{subject} is a Postman environment.", "Give it as the environment.")
    raise UserError(
        f"{subject} is neither a Postman collection nor an OpenAPI 3 description.",
        "A collection has `item` at its top, and a description `openapi`.",
    )


def parse_environment(text: str, subject: str) -> Values:
    document = _parse(text, subject, "environment")
    if "values" not in document:
        raise UserError(f"{subject} is not a Postman environment.", "It needs a `values` list.")
    with _well_formed(subject):
        return postman.read_values(document["values"])


def _parse(text: str, subject: str, wrapper: str) -> dict[str, Any]:
    if not text.strip():
        raise UserError(f"{subject} is empty.", "Export it again.")
    is_json = text.lstrip().startswith(("{", "["))
    try:
        document = jsontext.parse(text) if is_json else _parse_yaml(text)
    except ValueError as error:
        raise UserError(
            f"{subject} is not valid {'JSON' if is_json else 'JSON or YAML'}: {error}.",
            "Fix it or export it again.",
        ) from None
    # The Postman API wraps what it returns.
    document = document.get(wrapper, document) if isinstance(document, dict) else None
    return document if isinstance(document, dict) else {}


def _parse_yaml(text: str) -> Any:
    from mcpeak.bridge import yaml_text

    return yaml_text.parse(text)


@contextmanager
def _well_formed(subject: str) -> Iterator[None]:
    try:
        yield
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        fault = f"{error} is missing" if isinstance(error, KeyError) else "one has the wrong type"
        raise UserError(
            f"{subject} has fields that break its format: {fault}.",
            "Export it again, or check it against the format's schema.",
        ) from None
