"""Unchanged code replays: alone, on another port, and on any later day without a preload."""

import json
import time
from datetime import UTC, datetime
from email.utils import formatdate, parsedate_to_datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mcpeak_recorder.matching import matcher
from mcpeak_recorder.matching.times import DAY, Period, find_times, keeps_distance
from tests.support.recordings import FORM, exchange, request

KEY = "plum-7731-aa"
XML = [("Content-Type", "text/xml")]
ADD = request("/items", {"name": "pear"})
LOGIN = request("/oauth/token", "grant_type=client_credentials", FORM)
SPELLINGS = [
    lambda at: str(int(at)),
    lambda at: str(round(at)),
    lambda at: f"{at:.3f}",
    lambda at: str(int(at * 1000)),
    lambda at: str(int(at * 1e9)),
    lambda at: str(int(at // 60 * 60)),
    lambda at: datetime.fromtimestamp(at, UTC).isoformat(),
    lambda at: datetime.fromtimestamp(at, UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
    lambda at: datetime.fromtimestamp(at, UTC).strftime("%Y-%m-%d %H:%M"),
    lambda at: datetime.fromtimestamp(at, UTC).strftime("%Y%m%dT%H%M%SZ"),
    lambda at: datetime.fromtimestamp(at, UTC).strftime("%Y-%m-%d"),
    lambda at: formatdate(at, usegmt=True),
]


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(
    st.sampled_from(SPELLINGS),
    st.floats(1.7e9, 1.9e9),
    st.floats(0, 0.3) | st.floats(0, 900 * DAY),
    st.sampled_from([0, 60, 3600, 7 * DAY]),
    st.floats(0, 0.2),
)
def test_a_window_keeps_its_distance_and_a_wider_one_does_not(spell, then, later, window, jitter):
    def time_of(at):
        ((_, found),) = find_times(f"since:{spell(at)} ")
        return found

    now = then + later
    recorded = time_of(then + 0.1 - window), Period(then, then + 0.2)
    assert keeps_distance(*recorded, time_of(now + jitter - window), Period(now, now + 0.2))
    wider = time_of(now + jitter - window - 2 * DAY)
    assert not keeps_distance(*recorded, wider, Period(now, now + 0.2))


def test_a_server_with_the_real_time_replays_a_year_on(replay_of):
    def query(now, window=3600, version="2024-01-01"):
        day = datetime.fromtimestamp(now, UTC).date()
        return request(f"/logs?v={version}&q=day:{day}&start={int(now) - window}")

    then = time.time() - 400 * DAY
    replay = replay_of(exchange(query(then), "yes", started_at=then))
    assert replay(query(time.time(), window=7200)) is None
    assert replay(query(time.time(), version="2024-01-02")) is None
    assert replay(query(time.time())) == "yes"
    assert replay.matcher.pairs.lines() == [
        "Allowed to vary: query.q, query.start (as far from the clock as when recording)."
    ]


def test_for_such_a_server_tokens_and_cookies_last_as_long_as_they_did(replay_of):
    then = int(time.time()) - 400 * DAY
    cookie = f"session={KEY}; Expires={formatdate(then + 3600, usegmt=True)}; Path=/"
    expiry = datetime.fromtimestamp(then + 3600, UTC).isoformat()
    body = {"token": "fig-20984-bb", "expires_at": then + 3600, "expiry": expiry, "created": then}
    login = exchange(LOGIN, body, [("Set-Cookie", cookie)], started_at=then)
    response = replay_of(login).response(LOGIN)
    answer, cookie = json.loads(response.body), dict(response.headers)["Set-Cookie"]
    expiries = [
        answer["expires_at"],
        datetime.fromisoformat(answer["expiry"]).timestamp(),
        parsedate_to_datetime(cookie.split("Expires=")[1].split(";")[0]).timestamp(),
    ]
    assert expiries == pytest.approx([time.time() + 3600] * 3, abs=60)
    assert answer["created"] == then


def test_noise_in_headers_does_not_count(replay_of):
    def sent(n):
        names = ("User-Agent", "traceparent", "X-Stainless-OS", "Accept-Encoding", "X-Request-Id")
        kind = ("Content-Type", "application/json" + "; charset=utf-8" * n)
        return request("/", {"a": 1}, [kind, *((name, f"value-{n}") for name in names)])

    assert replay_of(exchange(sent(0), "for value-0"))(sent(1)) == "for value-1"


def test_a_case_run_alone_gets_the_login_and_the_cached_read_of_an_earlier_one(replay_of):
    setup = [exchange(LOGIN, {"access_token": KEY}), exchange("/me", "ann"), exchange(ADD)]
    replay = replay_of(cases={"first": setup, "second": [exchange("/items", "[pear]")]})
    replay.begin("second")
    assert "access_token" in replay(LOGIN)
    assert (replay("/me"), replay("/items"), replay.end()) == ("ann", "[pear]", "")


def test_a_read_or_login_that_is_now_cached_is_no_change(replay_of):
    replay = replay_of(cases={"one": [exchange(LOGIN), exchange("/me"), exchange(ADD)]})
    replay.begin("one")
    assert (replay(ADD), replay.end()) == ("", "")


def test_a_case_run_alone_may_set_up_what_the_first_case_did(replay_of):
    connect = request("/connections", method="POST")
    first = [exchange(connect, "open"), exchange("/a")]
    replay = replay_of(cases={"first": first, "second": [exchange("/b", "b")]})
    replay.begin("second")
    assert (replay(connect), replay("/b"), replay.end()) == ("open", "b", "")


def test_a_case_run_alone_lacks_the_cookies_and_cache_of_earlier_ones(replay_of):
    remembered = [("Cookie", f"visit={KEY}"), ("If-None-Match", '"7"')]
    first = exchange("/page", "whole", [("Set-Cookie", f"visit={KEY}"), ("ETag", '"7"')])
    second = [exchange(request("/page", headers=remembered), status=304)]
    second.append(exchange(request("/more", headers=remembered[:1]), "more"))
    replay = replay_of(cases={"first": [first], "second": second})
    replay.begin("second")
    assert (replay("/more"), replay("/page")) == ("more", "whole")
    assert replay("/more") is None


def test_a_renamed_case_keeps_its_writes(replay_of):
    replay = replay_of(cases={"add": [exchange(ADD, "added")]})
    replay.begin("add a pear", {"for": "add"})
    assert (replay(ADD), replay.end()) == ("added", "")


def test_a_client_without_cases_gets_the_answers_of_its_moment(replay_of):
    before, after = exchange("/items", "[]"), exchange("/items", "[pear]")
    replay = replay_of(cases={"list": [before], "add": [exchange(ADD)], "list again": [after]})
    answers = []
    for name in ("list", "list", "add", "list", "list"):
        replay.begin(None, {"for": name})
        answers.append(replay(ADD if name == "add" else "/items"))
    assert (answers, replay.end()) == (["[]", "[]", "", "[pear]", "[pear]"], "")


def test_background_hosts_are_excused(replay_of, monkeypatch):
    monkeypatch.setattr(matcher, "GRACE_SECONDS", 0.01)
    cases = {"one": [exchange(request("https://eu.stats.test/events", {"n": 1}))]}
    replay = replay_of(cases=cases)
    replay.begin("one")
    assert 'background = ["eu.stats.test"]' in replay.end()
    replay = replay_of(cases=cases, replay_settings={"background": ("*.stats.test",)})
    replay.begin("one")
    assert replay.end() == ""


def test_a_loopback_api_may_move_where_that_is_unambiguous(replay_of):
    first, second = "http://127.0.0.1:4001", "http://127.0.0.1:4002"
    calls = [(first, "/a"), (first, "/health"), (second, "/health"), (second, "/b")]
    replay = replay_of(*(exchange(origin + path, origin) for origin, path in calls))
    assert replay("http://localhost:5000/a") == first
    assert replay("http://localhost:5000/health") is None
    assert replay("http://localhost:4002/health") == second
    assert replay(f"{first}/b") is None


def test_members_of_an_xml_rpc_struct_have_no_order(replay_of):
    def call(**members):
        parts = [f"<member><name>{k}</name><value>{v}</value></member>" for k, v in members.items()]
        return request("/", f"<methodCall><struct>{''.join(parts)}</struct></methodCall>", XML)

    replay = replay_of(exchange(call(a=1, b=2), "yes"))
    assert (replay(call(b=1, a=2)), replay(call(b=2, a=1))) == (None, "yes")


def test_a_later_secret_does_not_spoil_an_earlier_request(replay_of):
    sent = [request("/notes", {"note": "b" * 80}), request("/keys", {"api_key": "b" * 32})]
    replay = replay_of(*(exchange(each, "yes") for each in sent))
    assert [replay(each) for each in sent] == ["yes", "yes"]


@pytest.mark.parametrize(("recorded", "live"), [(7, 1), (7, 10), ("a-1", "b-22")])
def test_the_id_of_a_json_rpc_call_is_echoed(replay_of, recorded, live):
    def call(id):
        return request("/", {"jsonrpc": "2.0", "id": id, "method": "add"})

    replay = replay_of(exchange(call(recorded), {"result": {"id": recorded}, "id": recorded}))
    assert json.loads(replay(call(live))) == {"result": {"id": recorded}, "id": live}
