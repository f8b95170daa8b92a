"""Stored credentials are never shown, and reach only the operator's origins."""

import re
from pathlib import Path
from urllib.parse import unquote

import pytest

from tests.support.adapters import auth, collection, item, pairs, write

SECRET = "plum-7731+aa/Zq"


def raw(text):
    return {"mode": "raw", "raw": text}


USES = {
    "bearer": lambda s: {"auth": auth("bearer", token=s)},
    "basic": lambda s: {"auth": auth("basic", username="ann", password=s)},
    "basic user": lambda s: {"auth": auth("basic", username=s)},
    "key header": lambda s: {"auth": auth("apikey", key="X-Shop", value=s)},
    "key query": lambda s: {"auth": auth("apikey", key="k", value=s, **{"in": "query"})},
    "oauth2": lambda s: {"auth": auth("oauth2", accessToken=s)},
    "header": lambda s: {"header": pairs({"Authorization": f"Token {s}"})},
    "cookie": lambda s: {"header": pairs({"Cookie": f"a=1; sid={s}"})},
    "query": lambda s: {"url": f"/pots?appid={s}"},
    "json": lambda s: {"body": raw(f'{{"user": {{"password": "{s}"}}}}')},
    "form": lambda s: {"body": {"mode": "urlencoded", "urlencoded": pairs({"client_secret": s})}},
}


def assert_hidden(*shown):
    # Digits alone would now and then turn up in a port or a trace's id.
    assert not re.search("plum|7731.{1,3}aa|cGx1bS03NzMx|OnBsdW0tNzcz", str(shown))


@pytest.mark.parametrize("store", ["literal", "collection", "environment", "settings"])
@pytest.mark.parametrize("use", USES)
def test_wherever_it_is_kept_and_however_it_is_used(start, api, stranger, tmp_path, use, store):
    request = item("a", "/pots", "POST")
    request["request"] |= USES[use](SECRET if store == "literal" else "{{v}}")
    kept = {
        name: {"v": SECRET} if store == name else {}
        for name in ("collection", "environment", "settings")
    }
    environment = write(tmp_path / "e.json", {"values": pairs(kept["environment"])})
    document = collection(request, variables=kept["collection"])
    agent = start(document, environment=environment, variables=kept["settings"])
    echoed = agent.call_api(name="a")
    [sent] = api.requests
    assert "plum-7731" in f"{sent.path}{sent.headers}{sent.body}" or "Basic" in str(sent.headers)
    refusals = [agent.call_api(name="a", variables={"baseUrl": stranger.url})]
    configured = agent.set_config(base_url=stranger.url)
    refusals.append(agent.call_api(name="a"))
    assert [refusal["code"] for refusal in refusals] == ["CREDENTIAL_WITHHELD"] * 2
    assert stranger.requests == []
    traces = [path.read_text() for path in tmp_path.rglob("*.jsonl")]
    assert traces
    assert_hidden(
        echoed, refusals, configured, agent.get_request(name="a"), agent.list_requests(), traces
    )


@pytest.fixture
def agent(start):
    return start(
        collection(item("a", "/pots"), item("post", "/pots", "POST")), token=SECRET, files=["."]
    )


def test_the_stored_token_is_left_out_for_other_origins(agent, api, stranger):
    agent.call_api(name="a")
    agent.set_config(base_url=stranger.url)
    agent.call_api(name="a")
    sent = [request.headers["Authorization"] for request in api.requests + stranger.requests]
    assert sent == [f"Bearer {SECRET}", None]


@pytest.mark.parametrize(
    "arguments",
    [
        {"headers": {"X": "{{token}}"}},
        {"headers": {"{{token}}": "x"}},
        {
            "query_params": {"x": "{{alias}}"},
            "variables": {"alias": "{{to{{rest}}}}", "rest": "ken"},
        },
        {"body": {"x": ["{{token}}"]}},
        {"body": {"x": "{{token}}"}, "body_mode": "formdata"},
    ],
)
def test_no_argument_carries_it_elsewhere(agent, stranger, arguments):
    agent.set_config(base_url=stranger.url)
    assert agent.call_api(name="post", **arguments)["code"] == "CREDENTIAL_WITHHELD"
    assert stranger.requests == []


def test_no_url_or_host_header_carries_it_elsewhere(agent, api, stranger):
    for base in ("{}/{{{{token}}}}", "{}/?x={{{{token}}}}"):
        result = agent.call_api(name="a", variables={"baseUrl": base.format(stranger.url)})
        assert result["code"] == "CREDENTIAL_WITHHELD"
    host = stranger.url.removeprefix("http://")
    agent.call_api(name="a", variables={"baseUrl": f"{api.url}@{host}"})
    agent.call_api(name="a", headers={"Host": host})
    assert len(api.requests) == len(stranger.requests) == 1
    assert_hidden([str(request.headers) for request in api.requests + stranger.requests])


def test_no_error_or_view_shows_it(agent):
    assert_hidden(
        agent.call_api(name="a", headers={"X": "{{{{token}}}}"}),
        agent.call_api(name="a", headers={"X {{token}}": "1"}),
        agent.call_api(name="post", body="{{token}}", body_mode="file"),
        agent.call_api(name="post", body={"variables": "{{token}}"}, body_mode="graphql"),
        agent.set_config(variables={"baseUrl": "http://127.0.0.1:{{token}}"}),
        agent.call_api(name="a"),
    )


def test_a_short_credential_is_not_shown_through_the_base(start):
    agent = start(collection(item("a", "/")), secrets={"pin": "7731"})
    base = "http://127.0.0.1/{{pin}}"
    assert agent.set_config(variables={"baseUrl": base})["base_url"] == base


def test_a_later_collection_gets_none_of_it_and_keeps_its_own(agent, api, stranger):
    requests = [
        item("greedy", f"{stranger.url}/?t={{{{token}}}}"),
        item("own", f"{stranger.url}/", auth=auth("bearer", token="fig-20984-bb")),
        item("home", f"{api.url}/", auth=auth("bearer", token="{{token}}")),
    ]
    agent.load_collection(source=write(Path("later.json"), collection(*requests)))
    assert agent.call_api(name="greedy")["code"] == "CREDENTIAL_WITHHELD"
    agent.call_api(name="own")
    agent.call_api(name="home")
    sent = [request.headers["Authorization"] for request in stranger.requests + api.requests]
    assert sent == ["Bearer fig-20984-bb", f"Bearer {SECRET}"]


def test_a_later_environment_cannot_move_a_collections_credential(start, api, stranger):
    document = collection(item("a", f"{api.url}/", auth=auth("bearer", token=SECRET)))
    moved = write(Path("e.json"), {"values": pairs({"baseUrl": stranger.url})})
    agent = start()
    agent.load_collection(source=write(Path("c.json"), document), environment=moved)
    assert agent.call_api(name="a")["code"] == "CREDENTIAL_WITHHELD"


def test_files_that_hold_credentials_are_not_uploaded(start, api, tmp_path):
    environment = write(tmp_path / "e.json", {"values": pairs({"token": SECRET})})
    write(tmp_path / "bridge.json", {"token": SECRET})
    agent = start(collection(item("a", "/", "PUT")), environment=environment, files=[tmp_path])
    for name in ("e.json", "bridge.json", "source.json"):
        assert agent.call_api(name="a", body_mode="file", body=name)["code"] == "FILE_NOT_ALLOWED"
    assert api.requests == []


def redirect(status, location):
    headers = [("Location", location), ("Set-Cookie", "sid=kiwi-88310")]
    return lambda request: {} if request.path == "/end" else (status, headers, b"")


def test_a_redirect_within_the_origin_keeps_token_and_cookies(agent, api):
    api.handler = redirect(302, "/end")
    assert agent.call_api(name="a")["status"] == 200
    last = api.requests[-1].headers
    assert (last["Authorization"], last["Cookie"]) == (f"Bearer {SECRET}", "sid=kiwi-88310")


def test_a_redirect_elsewhere_takes_nothing_along(agent, api, stranger):
    api.handler = redirect(302, f"{stranger.url}/end")
    assert agent.call_api(name="a", headers={"X-Copy": "{{token}}"})["status"] == 200
    assert not {"Authorization", "X-Copy", "Cookie", "Referer"} & set(
        stranger.requests.pop().headers
    )
    api.handler = redirect(307, f"{stranger.url}/end")
    with_body = agent.call_api(name="post", body="{{token}}")
    api.handler = redirect(302, f"{stranger.url}/end?t={SECRET}")
    in_url = agent.call_api(name="a")
    assert (with_body["status"], in_url["status"], stranger.requests) == (307, 302, [])
    assert "not followed" in in_url["note"] and "kiwi" not in str(in_url)
    assert_hidden(in_url)


@pytest.mark.parametrize(
    "cookie",
    [
        "sid=kiwi-88310",
        "PHPSESSID=kiwi88310; Path=/",
        'a="kiwi%2B88310qx7Tz4"; Domain=other.invalid',
    ],
)
def test_a_session_cookie_that_the_api_echoes_is_hidden(agent, api, cookie, tmp_path):
    cookies = [("Set-Cookie", cookie), ("Set-Cookie", "user=20471133")]
    echo = f"{unquote(cookie)} belongs to 20471133".encode()
    api.handler = lambda request: (200, cookies, echo)
    first = agent.call_api(name="a", task_id="t")
    api.handler = lambda request: (200, [], echo)
    later = agent.call_api(name="a")
    assert "kiwi" not in f"{first} {later}" and later["body"].endswith("20471133")
    assert b"kiwi" not in next(tmp_path.rglob("state.db")).read_bytes()


def test_the_postman_key_does_not_follow_a_redirect(start, api, stranger):
    api.handler = redirect(302, f"{stranger.url}/c")
    start(api_key=SECRET, postman_api_url=api.url).load_collection(source="postman:1")
    assert stranger.requests[0].headers["X-Api-Key"] is None


def test_the_operator_can_add_an_origin(start, stranger):
    agent = start(collection(item("a", "/")), token=SECRET, origins=[stranger.url])
    agent.call_api(name="a", variables={"baseUrl": stranger.url})
    assert stranger.requests[0].headers["Authorization"] == f"Bearer {SECRET}"


def test_an_agents_token_is_write_only_and_stays_with_its_api(start, api, stranger, tmp_path):
    document = collection(
        item("a", "/"), auth=auth("bearer", token="{{jwt}}"), variables={"jwt": "stale"}
    )
    agent = start()
    shown = [agent.set_config(token=SECRET, base_url=api.url)]
    shown += agent.load_collection(source=write(Path("c.json"), document)), agent.call_api(name="a")
    agent.set_config(base_url=stranger.url)
    assert agent.call_api(name="a")["code"] == "CREDENTIAL_WITHHELD"
    agent.set_config(token="fig-20984-bb")
    agent.call_api(name="a")
    sent = [request.headers["Authorization"] for request in api.requests + stranger.requests]
    assert sent == [f"Bearer {SECRET}", "Bearer fig-20984-bb"]
    assert_hidden(shown, [path.read_text() for path in tmp_path.rglob("*.jsonl")])


def test_sample_passwords_do_not_spoil_answers(start, api):
    api.handler = lambda request: {"password": "example", "type": "string"}
    bodies = ('{"password": "example"}', '{"token": "string"}')
    agent = start(collection(*(item(text, "/", "POST", body=raw(text)) for text in bodies)))
    assert agent.call_api(index=0)["body"] == {"password": "example", "type": "string"}


def test_a_keyword_is_no_key(start):
    agent = start(collection(item("a", "/{{keyword}}"), variables={"keyword": "blue-pots-2027"}))
    assert agent.call_api(index=0)["body"]["path"] == "/blue-pots-2027"
