"""Which server a request goes to, and that it carries what the agent meant."""

from pathlib import Path

import pytest

from tests.support.adapters import collection, item, write

TOKEN = "plum-7731-aa"


def described(paths, **top):
    return {"openapi": "3.0.3", "paths": paths, **top}


def served_by(url):
    return {"servers": [{"url": url}], "delete": {}}


@pytest.mark.parametrize("has_top", [True, False])
def test_the_base_url_moves_operations_that_repeat_the_server(start, api, stranger, has_top):
    production = f"{stranger.url}/v1"
    paths = {
        "/a": served_by(production),
        "/b": served_by(f"{production}/"),
        "/c": served_by(f"{production}/beta"),
        "/d": served_by(f"{stranger.url}/v2"),
        "/e": served_by("/files"),
    }
    top = {"servers": [{"url": production}]} if has_top else {}
    agent = start(described(paths, **top), base_url=f"{api.url}/staging", token=TOKEN)
    for index in range(len(paths)):
        agent.call_api(index=index)
    assert stranger.requests == []
    assert [request.path for request in api.requests] == [
        *("/staging/a", "/staging/b", "/staging/beta/c", "/v2/d", "/files/e")
    ]
    assert agent.status()["trusted_origins"]["items"] == [api.url]


@pytest.fixture(params=["openapi", "postman"])
def two_hosts(request, stranger):
    """Its second request names a host of its own."""
    if request.param == "openapi":
        paths = {"/a": {"delete": {}}, "/b": served_by(stranger.url)}
        return described(paths, servers=[{"url": "https://api.invalid"}])
    requests = item("a", "{{baseUrl}}/a"), item("b", f"{stranger.url}/b", "DELETE")
    return collection(*requests, variables={"baseUrl": "https://api.invalid"})


def test_with_the_base_moved_another_host_is_refused_until_allowed(start, api, stranger, two_hosts):
    refusal = start(two_hosts, token=TOKEN).call_api(index=1)
    by_agent = start(two_hosts, base_url="")
    by_agent.set_config(base_url=api.url)
    assert refusal["code"] == by_agent.call_api(index=1)["code"] == "ORIGIN_NOT_ALLOWED"
    assert "--allow-origin" in refusal["message"] and stranger.requests == []
    assert start(two_hosts, origins=[stranger.url]).call_api(index=1)["status"] == 200
    assert start(two_hosts, base_url="").call_api(index=1)["status"] == 200


def test_an_ordinary_value_goes_there_and_back(start, api):
    api.handler = lambda request: {"project": "PROJ-ALPHA"}
    variables = {"projectKey": "PROJ-ALPHA"}
    agent = start(
        collection(item("get", "/{{projectKey}}"), item("put", "/", "PUT")), variables=variables
    )
    agent.call_api(name="put", body=agent.call_api(name="get")["body"])
    assert api.requests[1].body == b'{"project":"PROJ-ALPHA"}'


def test_a_placeholder_never_reaches_the_api(start, api):
    api.handler = lambda request: {"hook": {"secret": TOKEN}}
    agent = start(collection(item("get", "/"), item("put", "/", "PUT")), token=TOKEN, files=["."])
    shown = agent.call_api(name="get")["body"]
    refusals = [
        agent.call_api(name="put", body=shown),
        agent.call_api(name="put", body=write(Path("hook.json"), shown), body_mode="file"),
        agent.call_api(name="get", query_params=shown["hook"]),
        agent.set_config(variables=shown["hook"]),
    ]
    assert {refusal["code"] for refusal in refusals} == {"PLACEHOLDER_GIVEN"}
    assert len(api.requests) == 1


def test_the_result_says_what_was_filled_in_and_text_can_be_sent_as_written(start, api):
    agent = start(collection(item("post", "/{{name}}", "POST"), variables={"name": "Ann"}))
    assert "note" not in agent.call_api(index=0, body="Hello")
    assert "{{name}}" in agent.call_api(index=0, body="Hello {{name}}")["note"]
    text = "Hello {{name}} ${{ github.sha }}"
    assert "`literal`" in agent.call_api(index=0, body=text)["message"]
    assert "note" not in agent.call_api(index=0, body=text, headers={"X": text}, literal=True)
    assert [request.body.decode() for request in api.requests] == ["Hello", "Hello Ann", text]
    assert (api.requests[-1].path, api.requests[-1].headers["X"]) == ("/Ann", text)


def test_cookies_of_every_source_are_sent_together(start, api):
    schemes = {name: {"type": "apiKey", "in": "cookie", "name": name} for name in ("sid", "csrf")}
    operation = {
        "security": [{"sid": [], "csrf": []}],
        "parameters": [{"name": "shop", "in": "cookie", "required": True}],
    }
    document = described({"/a": {"get": operation}}, components={"securitySchemes": schemes})
    agent = start(document, secrets={"sid": TOKEN, "csrf": "fig-20984-bb"})
    api.handler = lambda request: (200, [("Set-Cookie", "shop=west")], b"")
    assert "`cookies`" in agent.call_api(index=0)["message"]
    agent.call_api(index=0, cookies={"shop": "east"})
    agent.call_api(index=0)
    assert [request.headers.get_all("Cookie") for request in api.requests] == [
        [f"shop=east; sid={TOKEN}; csrf=fig-20984-bb"],
        [f"sid={TOKEN}; csrf=fig-20984-bb; shop=west"],
    ]


PARTS = {
    "api/main.yaml": "openapi: 3.1.0\npaths: {'/pots/{id}': {$ref: paths/pot.yaml}}",
    "api/paths/pot.yaml": "put:\n  parameters: [{$ref: '../shared.json#/Id'}]\n"
    "  requestBody: {content: {application/json: {schema: {$ref: '#/x-pot'}}}}\n"
    "x-pot: {type: object}",
    "api/shared.json": '{"Id": {"name": "id", "in": "path", "style": "matrix"}}',
}


@pytest.mark.parametrize("place", ["folder", "server"])
def test_references_are_followed_into_the_files_beside_the_source(start, api, stranger, place):
    stranger.handler = lambda request: (200, [], PARTS[request.path[1:]].encode())
    for name, text in PARTS.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text, "utf-16")
    source = "api/main.yaml" if place == "folder" else f"{stranger.url}/api/main.yaml"
    agent = start(source=source, base_url=api.url)
    assert agent.call_api(index=0, path_params={"id": 7})["body"]["path"] == "/pots/;id=7"
    schema = agent.get_request(index=0)["request_body"]["content"]["application/json"]["schema"]
    assert agent.get_schema(name=schema["$ref"])["schema"] == {"type": "object"}


@pytest.mark.parametrize("target", ["../private.json", "gone.json", "#/nowhere", "#/x-loop"])
def test_a_reference_that_is_not_followed_is_named(start, api, tmp_path, target):
    write(tmp_path / "private.json", {"name": TOKEN, "in": "query"})
    paths = {"/a": {"get": {"parameters": [{"$ref": target}]}}, "/b": {"$ref": target}}
    document = described(paths) | {"x-loop": {"$ref": "#/x-loop"}}
    agent = start(source=write(Path("main.json"), document), base_url=api.url)
    assert "incomplete" in agent.call_api(index=0)["message"] and api.requests == []
    assert agent.status()["collection"]["paths_left_out"]["items"][0].startswith("/b: ")
    assert TOKEN not in str(agent.get_request(index=0))


def test_a_busy_postman_api_may_be_asked_again(start, api):
    api.handler = lambda request: (429, [], b"")
    assert start(postman_api_url=api.url).load_collection(source="postman:1")["retryable"]
