from pathlib import Path

import pytest

from mcpeak.bridge.formats import yaml_text
from mcpeak_recorder.base.errors import UserError

DESCRIPTION = """\
openapi: 3.1.0
info: {title: Garden, version: 2027-01-31}
servers:
  - url: "http://127.0.0.1:{port}/v1/"
    variables: {port: {default: PORT}}
  - url: /unused
security: [{key: []}, {bearer: []}]
paths:
  /pots:
    get:
      operationId: listPots
      tags: [Pots]
      parameters:
        - {name: ids, in: query, explode: false, schema: {type: array}}
        - {name: filter, in: query, style: deepObject}
        - {name: lang, in: query, required: true, schema: {default: no}}
      responses: {200: {$ref: "#/components/responses/Pots"}}
    post:
      summary: Add a pot
      security: [{bearer: []}]
      requestBody: {required: true, content: {text/xml: {}, application/json: {}}}
  /pots/{id}.json:
    parameters: [{$ref: "#/components/parameters/Id"}]
    delete: {security: []}
components:
  parameters: {Id: {name: id, in: path, required: true, example: 1}}
  responses: {Pots: {description: All pots}}
  schemas:
    Pot: {properties: {inner: {$ref: "#/components/schemas/Pot"}, password: {type: string}}}
    Bed: {type: object}
  securitySchemes:
    key: {type: apiKey, in: header, name: X-Key}
    bearer: {type: http, scheme: Bearer}
"""


@pytest.fixture
def agent(start, api):
    Path("garden.yaml").write_text(DESCRIPTION.replace("PORT", str(api.port)))
    return start(source="garden.yaml", token="plum-7731-aa")


def test_the_same_tools_come_with_two_for_schemas(agent):
    assert len(agent.names) == 9 and all(name.startswith("openapi_") for name in agent.names)
    assert agent.list_schemas()["schemas"]["items"] == ["Pot", "Bed"]
    assert list(agent.get_schema(name="#/components/schemas/Pot")["schema"]["properties"]) == [
        "inner",
        "password",
    ]
    assert '"Pot"' in agent.get_schema(name="Pots")["message"]


def test_operations_are_named_and_documented(agent):
    listed = [
        (entry["name"], entry["folder"]) for entry in agent.list_requests()["requests"]["items"]
    ]
    assert listed == [("listPots", "Pots"), ("Add a pot", ""), ("DELETE /pots/{id}.json", "")]
    assert agent.get_request(name="GET /pots")["responses"] == {"200": {"description": "All pots"}}


def test_calls_go_to_the_first_server_with_their_styles_and_security(agent, api):
    agent.call_api(name="listPots", query_params={"ids": [1, 2], "filter": {"size": "s"}})
    agent.call_api(name="POST /pots", body={"size": 1})
    agent.call_api(index=2, path_params={"id": 7})
    assert [
        (r.path, r.headers["X-Key"], r.headers["Authorization"], r.body) for r in api.requests
    ] == [
        ("/v1/pots?lang=no&ids=1,2&filter%5Bsize%5D=s", "plum-7731-aa", None, b""),
        ("/v1/pots", None, "Bearer plum-7731-aa", b'{"size":1}'),
        ("/v1/pots/7.json", None, None, b""),
    ]


def test_examples_never_stand_in_for_missing_values(agent, api):
    assert [agent.call_api(index=index)["code"] for index in (1, 2)] == ["PARAMETER_MISSING"] * 2
    assert api.requests == []


def test_a_relative_server_starts_at_the_descriptions_address(start, api):
    api.handler = lambda request: {
        "openapi": "3.0.3",
        "servers": [{"url": "/api"}],
        "paths": {"/a": {"get": {}}},
    }
    start(source=f"{api.url}/docs/openapi.json").call_api(name="GET /a")
    assert api.requests[-1].path == "/api/a"


def test_yaml_gives_json_values():
    text = "a: &a {on: no, n: 1.10, t: 12:30, z: 007, q: '1', u: ~}\nb: {<<: *a, n: true}"
    first = {"on": "no", "n": 1.1, "t": "12:30", "z": "007", "q": "1", "u": None}
    assert yaml_text.parse(text) == {"a": first, "b": first | {"n": True}}


def chain(link, length):
    return "a0: &a0 [x]\n" + "".join(
        f"a{n + 1}: &a{n + 1} [{link.format(n)}]\n" for n in range(length)
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (chain("*a{0}, *a{0}", 60), "aliases expanded"),
        (chain("*a{0}", 200), "nested more than"),
        ("a: " + "[" * 5000, "nest"),
        ("a: &a [*a]", "holds itself"),
        ("a: \x00", "control characters"),
    ],
    ids=["wide", "tall", "deep", "circular", "binary"],
)
def test_yaml_past_the_limits_is_refused(text, cause):
    with pytest.raises(ValueError, match=cause):
        yaml_text.parse(text)


def described(operation):
    return {"openapi": "3.0.3", "paths": {"/a": {"put": operation}}}


def test_a_server_variable_without_a_default_is_the_users_to_set(start, api):
    agent = start(described({}) | {"servers": [{"url": api.url + "/{shop}"}]}, base_url="")
    assert agent.call_api(index=0)["code"] == "VARIABLE_MISSING"
    assert agent.call_api(index=0, variables={"shop": "east"})["body"]["path"] == "/east/a"


def test_a_malformed_operation_is_named(start):
    with pytest.raises(UserError, match=r"""The path "/a" .* 'name' is missing"""):
        start(described({"parameters": [{"in": "query"}]}))


def test_a_declared_authorization_header_takes_the_stored_token(start, api):
    header = {"name": "Authorization", "in": "header", "required": True}
    start(described({"parameters": [header]}), token="plum-7731-aa").call_api(index=0)
    assert api.requests[0].headers["Authorization"] == "Bearer plum-7731-aa"


def test_an_image_body_is_the_file_and_not_its_name(start, api):
    Path("pot.png").write_bytes(b"\x89PNG")
    document = described({"requestBody": {"content": {"image/png": {}}}})
    start(document, files=["."]).call_api(index=0, body="pot.png")
    assert api.requests[0].body == b"\x89PNG"
