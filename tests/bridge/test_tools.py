import gzip
import json
import socket
from pathlib import Path

import pytest

from tests.support.adapters import collection, item, pairs, write
from tests.support.api import serve_api
from tests.support.sockets import serve_company_proxy

GARDEN = collection(
    {
        "name": "Pots",
        "item": [
            item(
                "List", "{{base_url}}/pots?size=s&tag=a", header=pairs({"X-A": "1", "X-B": "{{b}}"})
            ),
            item("Get", "{{base_url}}/pots/:id"),
            {"name": "Care", "item": [item("Water", "{{base_url}}/pots/:id/water", "POST")]},
        ],
    },
    {"name": "Beds", "item": [item("List", "{{base_url}}/beds")]},
    variables={"b": "collection"},
)


def test_there_are_seven_tools_and_they_say_when_nothing_is_loaded(start):
    agent = start()
    expected = "load_collection set_config list_folders list_requests get_request call_api status"
    assert agent.names == [f"postman_{name}" for name in expected.split()]
    assert agent.list_folders()["code"] == "NO_COLLECTION"
    assert agent.status()["collection"] is None


def test_folders_and_requests_are_listed(start):
    agent = start(GARDEN)
    care = {"name": "Care", "requests": 1, "folders": []}
    assert agent.list_folders()["folders"]["items"][0] == {
        "name": "Pots",
        "requests": 3,
        "folders": [care],
    }

    def indexes(**filters):
        return [entry["index"] for entry in agent.list_requests(**filters)["requests"]["items"]]

    assert [indexes(folder="pots"), indexes(method="post"), indexes(search="BEDS")] == [
        [0, 1, 2],
        [2],
        [3],
    ]
    page = agent.list_requests(offset=1, limit=1)["requests"]
    entry = {"index": 1, "name": "Get", "folder": "Pots", "method": "GET", "path": "/pots/:id"}
    assert page == {"items": [entry], "count": 4, "truncated": True}


def test_empty_folders_are_listed_in_their_place(start):
    later = {"name": "Later", "item": [{"name": "Spring", "item": []}]}
    tree = start(collection(later, {"name": "Now", "item": [item("a", "/")]})).list_folders()
    spring = {"name": "Spring", "requests": 0, "folders": []}
    assert tree["folders"]["items"] == [
        {"name": "Later", "requests": 0, "folders": [spring]},
        {"name": "Now", "requests": 1, "folders": []},
    ]


@pytest.mark.parametrize(
    "choice",
    [
        {"name": "Get"},
        {"name": "get"},
        {"name": "Pots/Get"},
        {"name": "GET /pots/{id}"},
        {"name": "1"},
        {"index": 1},
    ],
)
def test_a_request_is_chosen_by_name_index_or_endpoint(start, choice):
    assert start(GARDEN).get_request(**choice)["url"] == "{{base_url}}/pots/:id"


def test_the_scheme_of_the_base_wins_over_the_requests(start, api):
    agent = start(collection(item("List", "https://{{base_url}}/pots")))
    assert agent.call_api(name="List")["body"]["path"] == "/pots"


def test_a_poor_choice_lists_the_candidates(start):
    agent = start(GARDEN)
    message = agent.call_api(name="List")["message"]
    assert (
        "index 0, Pots/List (GET /pots)" in message and "index 3, Beds/List (GET /beds)" in message
    )
    assert '"Water"' in agent.call_api(name="Watr")["message"]
    assert agent.call_api(index=4)["code"] == "REQUEST_NOT_FOUND"
    assert agent.call_api(name="Get", index=0)["code"] == "AMBIGUOUS_REQUEST"


def test_arguments_are_laid_over_the_collections_values(start, api):
    agent = start(GARDEN)
    query = {"tag": ["x+y", "R&D"], "size": None, "n": 2}
    result = agent.call_api(index=0, headers={"x-a": None, "X-C": "서울"}, query_params=query)
    assert (result["status"], result["headers"]["content-type"]) == (200, "application/json")
    assert result["body"]["path"] == "/pots?tag=x%2By&tag=R%26D&n=2"
    sent = api.requests[0].headers
    assert (sent["X-A"], sent["X-B"], sent["X-C"].encode("latin-1").decode()) == (
        None,
        "collection",
        "서울",
    )


def test_a_path_parameter_stays_one_segment(start):
    agent = start(GARDEN)
    assert (
        agent.call_api(name="Get", path_params={"id": "../a?b"})["body"]["path"]
        == "/pots/..%2Fa%3Fb"
    )
    for given in ({}, {"id": ".."}):
        assert agent.call_api(name="Get", path_params=given)["code"] == "PARAMETER_MISSING"
    assert '"id"' in agent.call_api(name="Get", path_params={"idd": 1})["message"]


@pytest.mark.parametrize(
    ("method", "arguments"),
    [
        ("GET", {"headers": {"A": "1\r\nB: 2"}}),
        ("GET", {"query_params": {"a": "\ud800"}}),
        ("GET", {"variables": {"baseUrl": "http://a b"}}),
        ("GET /b", {}),
    ],
)
def test_what_http_cannot_carry_is_refused(start, api, method, arguments):
    agent = start(collection(item("a", "/", method)))
    assert agent.call_api(index=0, **arguments)["code"] == "INVALID_REQUEST"
    assert api.requests == []


@pytest.mark.parametrize(
    ("arguments", "media_type", "body"),
    [
        ({"body": {"a": "{{q}}"}, "variables": {"q": 'x"y'}}, "application/json", '{"a":"x\\"y"}'),
        ({"body": '{"a": 1}'}, "application/json", '{"a": 1}'),
        ({"body": "Hi {{name}}", "variables": {"name": None}}, "text/plain", "Hi {{name}}"),
        (
            {"body": {"a": [1, "b c"]}, "body_mode": "urlencoded"},
            "application/x-www-form-urlencoded",
            "a=1&a=b%20c",
        ),
        (
            {"body": {"a": 1}, "body_mode": "formdata"},
            "multipart/form-data",
            'name="a"\r\n\r\n1\r\n',
        ),
        ({"body": "{a}", "body_mode": "graphql"}, "application/json", '{"query":"{a}"}'),
    ],
)
def test_a_call_brings_its_own_body(start, api, arguments, media_type, body):
    start(GARDEN).call_api(name="Water", path_params={"id": 1}, **arguments)
    assert api.requests[0].headers.get_content_type() == media_type
    assert body in api.requests[0].body.decode()


def test_the_calls_variables_beat_configured_ones_which_beat_the_collections(start):
    def sent(agent, **arguments):
        return agent.call_api(index=0, **arguments)["body"]["headers"]["X-B"]

    environment = write(
        Path("e.json"), {"values": [*pairs({"b": "environment"}), {"key": "b", "enabled": False}]}
    )
    assert sent(start(GARDEN, environment=environment)) == "environment"
    agent = start(GARDEN, environment=environment, variables={"b": "stored"})
    assert sent(agent) == "stored"
    agent.set_config(variables={"b": "configured"})
    assert (sent(agent), sent(agent, variables={"b": "call"})) == ("configured", "call")
    agent.set_config(variables={"b": None})
    assert sent(agent) == "stored"


@pytest.mark.parametrize("name", ["base_url", "baseUrl", "BASE_URL"])
def test_each_spelling_sets_the_base(start, api, stranger, name):
    literal = collection(item("a", f"{stranger.url}/beds"))
    for document in (GARDEN, literal):
        agent = start(document, base_url="")
        agent.set_config(variables={name: f"{api.url}/v2/"})
        assert agent.call_api(name="GET /beds")["body"]["path"] == "/v2/beds"
    assert stranger.requests == []


def test_methods_that_write_need_permission(start, api):
    agent = start(GARDEN, writes=False)
    attempts = [
        {"name": "Water", "path_params": {"id": 1}},
        {"index": 0, "headers": {"X-HTTP-Method-Override": "DELETE"}},
        {"index": 0, "query_params": {"_method": "DELETE"}},
    ]
    assert [agent.call_api(**attempt)["code"] for attempt in attempts] == ["WRITES_DISABLED"] * 3
    assert api.requests == [] and not agent.status()["writes_allowed"]
    assert agent.call_api(index=0)["status"] == 200


def test_a_task_is_sent_once_unless_the_api_was_busy(start, api, stranger):
    agent, statuses = start(GARDEN), [201, 503]
    api.handler = lambda request: (statuses.pop(), [], b"")
    water = {"name": "Water", "path_params": {"id": 1}, "task_id": "t"}
    assert [agent.call_api(**water)["status"] for _ in range(3)] == [503, 201, 201]
    agent.set_config(base_url=stranger.url)
    assert agent.call_api(**water)["code"] == "TASK_CONFLICT"


def test_a_write_is_not_repeated_because_its_redirect_found_the_api_busy(start, api):
    done, busy = (303, [("Location", "/receipt")], b""), (503, [], b"")
    api.handler = lambda request: done if request.method == "POST" else busy
    agent = start(GARDEN)
    for _ in range(2):
        assert agent.call_api(name="Water", path_params={"id": 1}, task_id="t")["status"] == 503
    assert [request.method for request in api.requests] == ["POST", "GET"]


@pytest.mark.parametrize(
    ("headers", "body", "expected"),
    [
        ({"Content-Type": "application/json"}, b"[1]", [1]),
        ({"Content-Type": "application/json"}, b"{oops", "{oops"),
        ({"Content-Type": "text/plain; charset=latin-1"}, b"caf\xe9", "café"),
        ({"Content-Encoding": "gzip"}, gzip.compress(b"packed", mtime=0), "packed"),
    ],
)
def test_any_answer_is_a_result(start, api, headers, body, expected):
    api.handler = lambda request: (404, headers.items(), body)
    result = start(GARDEN).call_api(index=0)
    assert (result["status"], result["body"]) == (404, expected)


@pytest.mark.parametrize(
    ("media_type", "body"),
    [("image/png", b"\x89PNG"), ("application/json", json.dumps(["pot"] * 50_000).encode())],
    ids=["binary", "large"],
)
def test_binary_and_large_answers_become_files(start, api, media_type, body):
    api.handler = lambda request: (200, [("Content-Type", media_type)], body)
    reference = start(GARDEN).call_api(index=0)["body"]
    assert (Path(reference["file"]).read_bytes(), reference["media_type"]) == (body, media_type)


def test_a_connection_is_kept_until_the_api_closes_it(start, api):
    agent, water = start(GARDEN), {"name": "Water", "path_params": {"id": 1}}
    agent.call_api(**water)
    agent.call_api(**water)
    api.requests[0].connection.shutdown(socket.SHUT_RDWR)
    assert (agent.call_api(**water)["status"], api.connections) == (200, 2)


def test_the_users_proxy_is_used(start, api, stranger, monkeypatch):
    monkeypatch.setenv("http_proxy", stranger.url.replace("//", "//ann:pear@"))
    monkeypatch.setenv("no_proxy", "other.invalid")
    start(GARDEN).call_api(name="GET /beds")
    [sent] = stranger.requests
    assert (sent.path, sent.headers["Proxy-Authorization"]) == (
        f"{api.url}/beds",
        "Basic YW5uOnBlYXI=",
    )


def test_a_proxy_that_is_not_plain_http_is_sent_nothing(start, stranger, monkeypatch):
    monkeypatch.setenv("http_proxy", stranger.url.replace("http://", "https://ann:pear@"))
    monkeypatch.setenv("no_proxy", "other.invalid")
    assert "HTTP_PROXY" in start(GARDEN).call_api(index=0)["message"]
    assert stranger.connections == 0


def test_https_is_tunnelled_through_the_users_proxy(start, monkeypatch):
    with serve_api(lambda request: {}, tls=True) as secure, serve_company_proxy() as proxy:
        monkeypatch.setenv("https_proxy", proxy.url.replace("//", "//ann:pear@"))
        monkeypatch.setenv("no_proxy", "other.invalid")
        monkeypatch.setenv("SSL_CERT_FILE", str(secure.ca_file))
        assert start(GARDEN, base_url=secure.url).call_api(index=0)["status"] == 200
    assert "Basic YW5uOnBlYXI=" in proxy.heads[0]
    assert secure.requests[0].headers["Proxy-Authorization"] is None


def test_certificates_are_verified(start, monkeypatch):
    with serve_api(lambda request: {}, tls=True) as secure:
        assert "SSL_CERT_FILE" in start(GARDEN, base_url=secure.url).call_api(index=0)["message"]
        monkeypatch.setenv("SSL_CERT_FILE", str(secure.ca_file))
        assert start(GARDEN, base_url=secure.url).call_api(index=0)["status"] == 200


def test_sources_come_from_a_url_or_the_postman_api(start, api, stranger):
    environment = {"environment": {"values": pairs({"b": "cloud"})}}
    stranger.handler = lambda request: GARDEN
    api.handler = lambda request: environment if "env" in request.path else {"collection": GARDEN}
    agent = start(api_key="plum-7731-aa", postman_api_url=api.url)
    assert agent.load_collection(source=f"{stranger.url}/c.json")["collection"]["requests"] == 4
    assert agent.load_collection(source="postman:12-ab", environment="postman:34")["ok"]
    assert agent.get_request(index=0)["variables"]["b"] == "cloud"
    sent = [(r.path, r.headers["X-Api-Key"]) for r in stranger.requests + api.requests]
    key = "plum-7731-aa"
    assert sent == [("/c.json", None), ("/collections/12-ab", key), ("/environments/34", key)]


def test_a_failed_load_keeps_the_collection(start, api):
    api.handler = lambda request: (404, [], b"")
    agent = start(GARDEN)
    Path("notes.yaml").write_text("private: [words")
    assert agent.load_collection(source=api.url)["code"] == "SOURCE_UNAVAILABLE"
    failure = agent.load_collection(source="notes.yaml")
    assert "line" in failure["message"] and "words" not in failure["message"]
    assert agent.status()["collection"]["requests"] == 4


def test_early_hints_are_not_the_answer(start, api):
    def hint_first(request):
        request.connection.sendall(b"HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n")
        return {"path": request.path}

    api.handler = hint_first
    agent = start(GARDEN)
    bodies = [agent.call_api(name="Get", path_params={"id": n})["body"] for n in (1, 2)]
    assert bodies == [{"path": "/pots/1"}, {"path": "/pots/2"}]


def test_a_filled_in_path_is_told_where_its_values_go(start):
    message = start(GARDEN).call_api(name="GET /pots/17")["message"]
    assert '"GET /pots' in message and "`path_params`" in message
