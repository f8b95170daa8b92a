"""OpenAPI's styles and encodings, judged by its own examples and by a library that reads them."""

import json
from email import message_from_bytes
from pathlib import Path

import pytest

from tests.support.commands import run_command
from tests.support.tools import python_packages

VALUES = "blue", ["blue", "black", "brown"], {"R": 100, "G": 200, "B": 150}
# The "Style Examples" of OpenAPI 3.2, for a string, an array and an object.
EXAMPLES = """
path   matrix         false ;color=blue | ;color=blue,black,brown | ;color=R,100,G,200,B,150
path   matrix         true  ;color=blue | ;color=blue;color=black;color=brown | ;R=100;G=200;B=150
path   label          false .blue | .blue,black,brown | .R,100,G,200,B,150
path   label          true  .blue | .blue.black.brown | .R=100.G=200.B=150
path   simple         false blue | blue,black,brown | R,100,G,200,B,150
path   simple         true  blue | blue,black,brown | R=100,G=200,B=150
header simple         false blue | blue,black,brown | R,100,G,200,B,150
header simple         true  blue | blue,black,brown | R=100,G=200,B=150
query  form           false color=blue | color=blue,black,brown | color=R,100,G,200,B,150
query  form           true  color=blue | color=blue&color=black&color=brown | R=100&G=200&B=150
query  spaceDelimited false - | color=blue%20black%20brown | color=R%20100%20G%20200%20B%20150
query  pipeDelimited  false - | color=blue%7Cblack%7Cbrown | color=R%7C100%7CG%7C200%7CB%7C150
query  deepObject     true  - | - | color%5BR%5D=100&color%5BG%5D=200&color%5BB%5D=150
cookie cookie         true  color=blue | color=blue; color=black; color=brown | R=100; G=200; B=150
"""
CASES = [
    ({"name": "color", "in": place, "style": style, "explode": explode == "true"}, value, text)
    for place, style, explode, row in (line.split(None, 3) for line in EXAMPLES.strip().split("\n"))
    for value, text in zip(VALUES, row.split(" | "), strict=True)
    if text != "-"
]
ARGUMENTS = {
    "path": "path_params",
    "query": "query_params",
    "querystring": "query_params",
    "header": "headers",
    "cookie": "cookies",
}
JSON = {"application/json": {}}
FORM = "application/x-www-form-urlencoded"


def described(*parameters, **operation):
    path = "/a/{color}" if any(p["in"] == "path" for p in parameters) else "/a"
    operation = {"parameters": parameters, "responses": {"200": {"description": ""}}, **operation}
    info = {"title": "Paint", "version": "1"}
    return {"openapi": "3.1.0", "info": info, "paths": {path: {"post": operation}}}


def sent(request, place):
    if place in ("header", "cookie"):
        return request.headers["color" if place == "header" else "Cookie"]
    return request.path[3:]


def call(start, parameter, value):
    arguments = {ARGUMENTS[parameter["in"]]: {parameter["name"]: value}}
    return start(described(parameter)).call_api(index=0, **arguments)


@pytest.mark.parametrize(("parameter", "value", "text"), CASES, ids=[case[2] for case in CASES])
def test_a_value_and_a_default_are_written_as_the_specification_shows(
    start, api, parameter, value, text
):
    call(start, parameter, value)
    with_default = parameter | {"required": True, "schema": {"default": value}}
    assert start(described(with_default)).call_api(index=0)["ok"]
    assert [sent(request, parameter["in"]) for request in api.requests] == [text, text]


@pytest.mark.parametrize(
    ("declared", "value", "text"),
    [
        ({"in": "query", "content": JSON}, {"a": [1]}, "color=%7B%22a%22%3A%5B1%5D%7D"),
        ({"in": "query", "content": JSON}, "red", "color=%22red%22"),
        ({"in": "query", "content": JSON}, "[1]", "color=%5B1%5D"),
        ({"in": "header", "content": JSON}, {"a": 1, "b": 2}, '{"a":1,"b":2}'),
        ({"in": "path", "content": JSON}, ["a/b"], "%5B%22a%2Fb%22%5D"),
        ({"in": "query"}, "a/b+c&d", "color=a%2Fb%2Bc%26d"),
        ({"in": "query", "allowReserved": True}, "a/b%2F%&c", "color=a/b%2F%25%26c"),
        ({"in": "query", "explode": False}, ["a,b", True], "color=a%2Cb,true"),
        ({"in": "query", "explode": False}, "a,b", "color=a,b"),
        ({"in": "query"}, {"sort": ["a", "b"], "off": None}, "sort=a&sort=b"),
        ({"in": "path", "style": "matrix"}, "", ";color"),
        ({"in": "cookie"}, "Hello, world!", "color=Hello%2C%20world%21"),
        ({"in": "querystring", "content": {FORM: {}}}, {"a": "b + c"}, "a=b%20%2B%20c"),
        ({"in": "querystring", "content": JSON}, {"a": None}, "%7B%22a%22%3Anull%7D"),
    ],
)
def test_content_and_reserved_characters(start, api, declared, value, text):
    call(start, {"name": "color", **declared}, value)
    assert sent(api.requests[0], declared["in"]) == text


@pytest.mark.parametrize(
    ("declared", "value", "reason"),
    [
        ({"in": "query"}, {"a": {"b": 1}}, "nested values"),
        ({"in": "query", "style": "pipeDelimited"}, ["a|b", "c"], "separates its items"),
        ({"in": "header"}, ["a,b", "c"], "separates its items"),
        ({"in": "path", "style": "label", "explode": True}, [1.5, 2], "separates its items"),
        ({"in": "query", "content": {"application/xml": {}}}, {"a": 1}, "application/xml"),
        ({"in": "query", "style": "matrix"}, 1, "no style"),
        ({"in": "cookie", "style": "cookie"}, "a; admin=1", "forbids"),
    ],
)
def test_what_cannot_be_written_is_refused(start, api, declared, value, reason):
    assert reason in call(start, {"name": "color", **declared}, value)["message"]
    assert api.requests == []


def with_body(media_type, **encoding):
    return described(requestBody={"content": {media_type: {"encoding": encoding}}})


def test_a_form_follows_its_encodings(start, api):
    deep = {"style": "deepObject", "explode": True}
    document = with_body(FORM, metadata=deep, items=deep, expand=deep, ids={"explode": False})
    body = {
        "metadata": {"order": "6735"},
        "items": [{"price": "p 1"}, {"price": "p2", "off": False}],
        "expand": "",
        "ids": [1, 2],
        "tags": ["a", "b"],
        "address": {"zip": "9+1"},
    }
    start(document).call_api(index=0, body=body)
    assert api.requests[0].body.decode().split("&") == [
        "metadata[order]=6735",
        *("items[0][price]=p%201", "items[1][price]=p2", "items[1][off]=false"),
        *("expand=", "ids=1,2", "tags=a", "tags=b"),
        "address=%7B%22zip%22%3A%229%2B1%22%7D",
    ]


def parts_of(request):
    head = f"Content-Type: {request.headers['Content-Type']}\r\n\r\n".encode()
    return [
        (part.get_param("name", header="content-disposition"), part["Content-Type"], part._payload)
        for part in message_from_bytes(head + request.body).get_payload()
    ]


def test_the_parts_of_a_multipart_body_have_their_types(start, api):
    Path("pot.png").write_text("png")
    Path("pot.dat").write_text("dat")
    document = with_body(
        "multipart/form-data",
        note={"contentType": "text/markdown"},
        photos={"contentType": "image/jpeg, image/*"},
        sheet={"contentType": "text/csv"},
        size={"style": "deepObject"},
        signed={"headers": {"X-Digest": {"required": True}}},
    )
    agent = start(document, files=["."])
    body = {
        "note": "# Pot",
        "details": {"a": 1},
        "photos": [{"file": "pot.png"}, {"file": "pot.dat", "content_type": "image/jpeg"}],
        "sheet": {"file": "pot.dat"},
        "size": {"cm": "1 2"},
    }
    agent.call_api(index=0, body=body)
    assert "Say which" in agent.call_api(index=0, body={"photos": {"file": "pot.dat"}})["message"]
    assert "X-Digest" in agent.call_api(index=0, body={"signed": "x"})["message"]
    [request] = api.requests
    assert parts_of(request) == [
        ("note", "text/markdown", "# Pot"),
        ("details", "application/json", '{"a":1}'),
        ("photos", "image/png", "png"),
        ("photos", "image/jpeg", "dat"),
        ("sheet", "text/csv", "dat"),
        ("size[cm]", None, "1 2"),
    ]


def test_a_body_is_sent_in_its_declared_type_or_not_at_all(start, api):
    start(with_body("application/x-ndjson")).call_api(index=0, body=[{"a": 1}, {"a": 2}])
    refused = start(with_body("application/xml")).call_api(index=0, body={"a": 1})
    mixed = start(with_body("multipart/mixed"))
    assert "boundary" in mixed.call_api(index=0, body="--b--")["message"]
    mixed.call_api(index=0, body="--b--", headers={"Content-Type": "multipart/mixed; boundary=b"})
    assert "application/xml" in refused["message"]
    assert [(request.headers["Content-Type"], request.body) for request in api.requests] == [
        ("application/x-ndjson", b'{"a":1}\n{"a":2}\n'),
        ("multipart/mixed; boundary=b", b"--b--"),
    ]


DECODE = """
import json, sys
import werkzeug
from openapi_core import OpenAPI
from openapi_core.contrib.werkzeug import WerkzeugOpenAPIRequest

decoded = []
for document, target, headers, body in json.load(sys.stdin):
    path, _, query = target.partition("?")
    request = WerkzeugOpenAPIRequest(werkzeug.Request.from_values(
        path, query_string=query, method="POST", headers=headers, data=body.encode()))
    # openapi-core looks a path's value up under its name in a URI template.
    request.parameters.path = dict.fromkeys(
        [f"{mark}color{star}" for mark in ("", ";", ".") for star in ("", "*")], path[3:])
    result = OpenAPI.from_dict(document).unmarshal_request(request)
    found = result.parameters
    values = {**found.path, **found.query, **found.header, **found.cookie, **(result.body or {})}
    decoded.append(values.get("color", repr(result.errors)))
print(json.dumps(decoded))
"""
NUMBERS = {name: {"type": "integer"} for name in "RGB"}
SCHEMAS = {
    str: {"type": "string"},
    list: {"type": "array", "items": {"type": "string"}},
    dict: {"type": "object", "properties": NUMBERS},
}


@pytest.mark.full
def test_openapi_core_reads_back_what_was_sent(start, api):
    documents, values = [], []
    awkward = "서울 a+b&c=d%"
    for parameter, value, text in CASES:
        # It cannot read the specification's own examples of these.
        if parameter["style"] == "spaceDelimited" or text == "R=100&G=200&B=150":
            continue
        schema = SCHEMAS[type(value)]
        if parameter["in"] == "query" and not isinstance(value, dict):
            value = awkward if isinstance(value, str) else [awkward, *value]
        if parameter["in"] != "cookie":
            documents.append(described(parameter | {"required": True, "schema": schema}))
            values.append(value)
            call(start, parameter, value)
        if parameter["in"] == "query":
            encoding = {"color": {key: parameter[key] for key in ("style", "explode")}}
            form = {"schema": {"type": "object", "properties": {"color": schema}}}
            documents.append(
                described(requestBody={"content": {FORM: form | {"encoding": encoding}}})
            )
            values.append(value)
            start(documents[-1]).call_api(index=0, body={"color": value})
    given = [
        (document, request.path, dict(request.headers), request.body.decode())
        for document, request in zip(documents, api.requests, strict=True)
    ]
    python = python_packages("openapi-core==0.23.1") / "bin/python"
    done = run_command(python, "-c", DECODE, input=json.dumps(given))
    assert done.returncode == 0, done.stderr
    for request, decoded, value in zip(given, json.loads(done.stdout), values, strict=True):
        assert decoded == value, request[1::2]
