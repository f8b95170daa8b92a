import json
from pathlib import Path

import pytest

from mcpeak_recorder.base.errors import UserError
from tests.support.adapters import auth, collection, item, pairs, write

OFF = {"key": "off", "value": "1", "disabled": True}


def wire(request):
    return request.method, request.path, request.headers.items(), request.body


def test_v2_0_and_v2_1_send_the_same_bytes(start, api):
    body = {"mode": "raw", "raw": "one"}
    old = item(
        "Water", "{{baseUrl}}/pots/7?deep=yes", "PUT", header="X-Can: tin\n// X-Off: 1", body=body
    )
    old["request"]["auth"] = {"type": "basic", "basic": {"username": "ann", "password": "pear"}}
    url = {"host": ["{{baseUrl}}"], "path": ["pots", "7"], "query": pairs({"deep": "yes"})}
    new = item("Water", url, "PUT", header=pairs({"X-Can": "tin"}), body=body)
    new["request"]["auth"] = auth("basic", username="ann", password="pear")
    for request in (old, new):
        start(collection(request)).call_api(name="Water")
    assert wire(api.requests[0]) == wire(api.requests[1])
    assert api.requests[0].headers["Authorization"] == "Basic YW5uOnBlYXI="
    assert (api.requests[0].path, api.requests[0].body) == ("/pots/7?deep=yes", b"one")


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        ({"id": "1", "order": [], "requests": []}, "v1 collection"),
        ({"swagger": "2.0"}, "Swagger 2.0"),
        ({"values": []}, "is a Postman environment"),
        ([1], "neither"),
        ({"item": [{"name": "Odd", "request": {"header": 5}}]}, '"Odd" .* break its format'),
    ],
)
def test_other_documents_get_a_clear_message(start, document, cause):
    with pytest.raises(UserError, match=cause):
        start(document)


def test_a_comment_above_json_is_not_taken_for_yaml(start):
    Path("c.json").write_text("// Garden\n" + json.dumps(collection()))
    with pytest.raises(UserError, match=r"not valid JSON: .* line 1"):
        start(source="c.json")


def test_only_the_path_is_substituted_and_nothing_disabled_is_sent(start, api):
    url = {
        "raw": "{{baseUrl}}/pots/:n?tag=:n",
        "host": ["{{baseUrl}}"],
        "path": ["pots", ":n"],
        "query": [*pairs({"tag": ":n"}), OFF],
        "variable": pairs({"n": "7"}),
    }
    body = {"mode": "urlencoded", "urlencoded": [*pairs({"on": "a b"}), OFF]}
    start(collection(item("Pot", url, "POST", header=[OFF], body=body))).call_api(index=0)
    [sent] = api.requests
    assert (sent.path, sent.body, sent.headers["off"]) == ("/pots/7?tag=:n", b"on=a%20b", None)


def test_auth_is_inherited_switched_off_or_reported(start, api):
    folders = [
        {"name": "Plain", "item": [{"name": "Deep", "item": [item("a", "/a")]}]},
        {"name": "Open", "auth": {"type": "noauth"}, "item": [item("b", "/b")]},
        {"name": "Signed", "auth": auth("awsv4"), "item": [item("c", "/c")]},
    ]
    agent = start(collection(*folders, auth=auth("bearer", token="fig-20984-bb")))
    agent.call_api(name="a")
    agent.call_api(name="b")
    refused = agent.call_api(name="c")
    assert [sent.headers["Authorization"] for sent in api.requests] == ["Bearer fig-20984-bb", None]
    assert refused["code"] == "AUTH_UNSUPPORTED" and "awsv4" in refused["message"]
    assert "not supported" in agent.get_request(name="c")["auth"][0]
    assert agent.call_api(name="c", headers={"Authorization": "Own"})["status"] == 200


def test_variables_resolve_inside_out_or_are_named_before_sending(start, api):
    variables = {
        "a.b-c": "{{bed-{{side}}}}",
        "side": "east",
        "bed-east": "7",
        "x": "{{y}}",
        "y": "{{x}}",
    }
    requests = [
        item("ok", "/{{a.b-c}}?{{side}}=1"),
        item("loop", "/{{x}}"),
        item("gap", "/?q={{nope}}"),
    ]
    agent = start(collection(*requests, variables=variables))
    assert "x → y → x" in agent.call_api(name="loop")["message"]
    assert '"nope"' in agent.call_api(name="gap")["message"]
    assert api.requests == []
    assert agent.call_api(name="ok")["body"]["path"] == "/7?east=1"


@pytest.mark.parametrize(
    ("variables", "expected"), [('{"n": {{n}}}', {"variables": {"n": 7}}), ("", {}), (" \n", {})]
)
def test_graphql_variables_are_an_object_or_left_out(start, api, variables, expected):
    body = {"mode": "graphql", "graphql": {"query": "{pots{id}}", "variables": variables}}
    start(collection(item("q", "/", "POST", body=body), variables={"n": 7})).call_api(name="q")
    assert json.loads(api.requests[0].body) == {"query": "{pots{id}}"} | expected


def test_files_come_only_from_an_allowed_folder(start, api, tmp_path):
    (tmp_path / "outside.txt").write_text("private")
    Path("seed.bin").write_bytes(bytes(range(256)))
    Path("link.txt").symlink_to(tmp_path / "outside.txt")
    document = collection(
        item("up", "/", "PUT", body={"mode": "file", "file": {"src": "seed.bin"}})
    )
    assert start(document).call_api(name="up")["code"] == "FILE_NOT_ALLOWED"
    agent = start(document, files=["."])
    for path in ("../outside.txt", str(tmp_path / "outside.txt"), "link.txt", ".", "a\0b"):
        as_form = {"body_mode": "formdata", "body": {"f": {"file": path}}}
        assert agent.call_api(name="up", body=path)["code"] == "FILE_NOT_ALLOWED"
        assert agent.call_api(name="up", **as_form)["code"] == "FILE_NOT_ALLOWED"
        assert agent.load_collection(source=path)["code"] == "FILE_NOT_ALLOWED"
    agent.call_api(name="up")
    assert [sent.body for sent in api.requests] == [bytes(range(256))]


def test_the_home_folder_is_no_working_folder(start, monkeypatch):
    monkeypatch.setenv("HOME", str(Path.cwd()))
    source = write(Path("c.json"), collection())
    assert start().load_collection(source=source)["code"] == "FILE_NOT_ALLOWED"


def test_a_request_says_that_its_scripts_are_not_run(start):
    event = [{"listen": "prerequest", "script": {"exec": ["pm.variables.set('a', 1)"]}}]
    empty = [{"listen": "test", "script": {"exec": [""]}}]
    folder = {"name": "F", "event": event, "item": [item("with", "/")]}
    agent = start(collection(folder, item("without", "/") | {"event": empty}))
    assert "does not run" in agent.get_request(name="with")["note"]
    assert "does not run" in agent.call_api(name="with")["note"]
    assert "note" not in agent.call_api(name="without")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
def test_a_collection_is_read_however_it_was_saved(start, encoding):
    text = json.dumps(collection(item("서울", "/")), ensure_ascii=False, indent=1)
    Path("c.json").write_text(text, encoding, newline="\r\n")
    assert start(source="c.json").get_request(index=0)["name"] == "서울"


def test_a_request_without_a_url_is_not_sent_to_the_base(start, api):
    agent = start(collection({"name": "New Request", "request": {"method": "DELETE"}}))
    assert (agent.call_api(index=0)["code"], api.requests) == ("INVALID_REQUEST", [])
