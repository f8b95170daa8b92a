"""The input schemas of the bridge's tools."""

from typing import Any

from mcpeak.bridge.model import BODY_MODES


def _text(description: str) -> dict[str, Any]:
    return {"type": "string", "description": description}


def _members(description: str) -> dict[str, Any]:
    return {"type": "object", "description": description}


def _number(description: str, minimum: int, maximum: int) -> dict[str, Any]:
    return {"type": "integer", "minimum": minimum, "maximum": maximum, "description": description}


_CHOICE = {
    "name": _text('The request\'s name, "Folder/name", or its method and path: "GET /users/:id".'),
    "index": _number("The request's index in the list of requests.", 0, 1_000_000),
}
_PAGE = {
    "search": _text("Keep only entries that hold this text, in any case."),
    "offset": _number("How many entries to skip.", 0, 1_000_000) | {"default": 0},
    "limit": _number("How many entries to return at most.", 1, 200) | {"default": 50},
}

LOAD = {
    "required": ["source"],
    "properties": {
        "source": _text("A file in the working folder, a URL, or postman:ID for the Postman API.")
        | {"minLength": 1},
        "environment": _text("A Postman environment to go with it, named the same way."),
    },
}
CONFIG = {
    "properties": {
        "base_url": _text("Where requests go from now on. An empty string restores the default."),
        "token": _text("A token for the API now chosen. It is never shown. Empty removes it.")
        | {"writeOnly": True},
        "variables": _members("Values for {{variables}}, by name. null removes one."),
    }
}
LIST_REQUESTS = {
    "properties": {
        "folder": _text('Keep only this folder and those below it, as in "Users/Admin".'),
        "method": _text("Keep only this HTTP method."),
        **_PAGE,
    }
}
GET_REQUEST = {"properties": _CHOICE}
CALL = {
    "properties": {
        **_CHOICE,
        "headers": _members("Headers to add or replace. null removes one."),
        "query_params": _members("Query parameters to add or replace. null removes one."),
        "path_params": _members("Values for the :name or {name} parts of the path."),
        "cookies": _members("Cookies to add or replace. null removes one of the request's."),
        "body": {
            "description": "raw: text or JSON, replacing the body. urlencoded and formdata: fields "
            'to add or replace, a file being {"file": PATH}. graphql: "query", "variables" and '
            '"operationName" to replace. file: a path.'
        },
        "body_mode": _text("How to send the body. Default: as the request does.")
        | {"enum": list(BODY_MODES)},
        "variables": _members("Values for {{variables}} in this call. null leaves one as written."),
        "literal": {
            "type": "boolean",
            "description": "Send this call's own values as written, with no {{variable}} filled "
            "in. Use it for templates and code.",
        },
    }
}
LIST_SCHEMAS = {"properties": _PAGE}
GET_SCHEMA = {
    "required": ["name"],
    "properties": {"name": _text("The schema's name, or a $ref that ends with it.")},
}
