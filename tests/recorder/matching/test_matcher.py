import json
import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mcpeak_recorder.base.canonical import canonical
from mcpeak_recorder.matching import Difference
from mcpeak_recorder.settings import Settings
from mcpeak_recorder.store.reader import open_recording
from tests.recorder.matching.replay import Replay
from tests.support.recordings import API, FORM, exchange, multipart, record, request

RANDOM = "Zq7Lm2Xc9Vb4Nn6Kd1Rt8Wy3"
XML = [("Content-Type", "text/xml")]
NDJSON = [("Content-Type", "application/x-ndjson")]


def test_a_webhook_replays_from_its_stand_in_or_a_dummy(tmp_path):
    hook = f"{API}/hooks/{RANDOM}"
    path = record(tmp_path / "a.db", exchange(hook, "sent"), forwarded={"WEBHOOK": hook})
    with open_recording(path) as recording:
        for url in (recording.stand_ins["WEBHOOK"], f"{API}/hooks/dummy", hook):
            assert Replay(recording, {"WEBHOOK": url}, {})(url) == "sent"


def upload(boundary, data, step=1):
    parts = [('name="title"', b"cat"), ('name="file"; filename="a.png"', data)]
    return multipart(boundary, *parts[::step])


@pytest.mark.parametrize(
    ("recorded", "sent"),
    [
        (request("/a?x=1&y=a%20b"), request("/a?y=a+b&x=1")),
        (request("https://API.example.test:443/a"), request("/a")),
        (request("/a", '{"a":1.0,"b":["é"]}'), request("/a", '{ "b": ["\\u00e9"], "a": 1 }')),
        (request("/a", "x=1&y=2", FORM), request("/a", "y=2&x=1", FORM)),
        (upload("one", b"\x89PNG"), upload("two", b"\x89PNG", -1)),
        (
            request("/a", '<a x="1" y="2"><b/></a>', XML),
            request("/a", "<a y='2' x='1'>\n<b/></a>", XML),
        ),
        (request("/a", '{"a":1,"b":2}\n{}\n', NDJSON), request("/a", '{"b":2,"a":1}\n{}', NDJSON)),
        (
            request(headers=[("Accept", "a/b, c/d"), ("User-Agent", "1"), ("X-Request-Id", "1")]),
            request(headers=[("accept", "a/b,c/d"), ("User-Agent", "2")]),
        ),
        (request("/?oauth_nonce=1&X-Amz-Date=1&q=1"), request("/?oauth_nonce=2&X-Amz-Date=2&q=1")),
        (request("/", "[" * 5000), request("/", "[" * 5000)),
    ],
)
def test_order_and_spacing_without_meaning_match(replay_of, recorded, sent):
    assert replay_of(exchange(recorded, "yes"))(sent) == "yes"


@pytest.mark.parametrize(
    ("recorded", "sent"),
    [
        (request("/a", [1, 2]), request("/a", [2, 1])),
        (request("/a", {"a": 1}), request("/a", {"a": True})),
        (request("/a", {"a": 1}), request("/a", {"a": "1"})),
        (request("/a", {"a": {"b": 1}}), request("/a", {"a.b": 1})),
        (request("/a", {"a": []}), request("/a", {"a": {}})),
        (request("/a?t=1&t=2"), request("/a?t=2&t=1")),
        (request("/a"), request("/a/")),
        (request("/a"), request("/a", method="DELETE")),
        (request("/a"), request("http://api.example.test/a")),
        (request("/?at=2025-09-03T10:00:00Z"), request("/?at=2025-09-03T10:00:01Z")),
        (upload("one", b"\x89PNG\x00"), upload("one", b"\x89PNG\x01")),
        (request("/", "<a><b/><c/></a>", XML), request("/", "<a><c/><b/></a>", XML)),
        (request("/", {"say": "my plum-7731-aa"}), request("/", {"say": "my new plum-7731-aa"})),
        (request("/botplum-7731-aa/send"), request("/botany/send")),
    ],
)
def test_other_differences_miss(replay_of, recorded, sent):
    env = {"API_KEY": "plum-7731-aa"}
    assert replay_of(exchange(recorded), forwarded=env, replay_env=env)(sent) is None


def test_headers_and_hidden_paths_select_their_own_answers(replay_of):
    sent = [request("/pr", headers=[("Accept", kind)]) for kind in ("text/json", "text/diff")]
    sent += [request(f"/documents/{id}") for id in ("1", "2", RANDOM, RANDOM[::-1])]
    replay = replay_of(*(exchange(one, str(index)) for index, one in enumerate(sent)))
    assert [replay(one) for one in reversed(sent)] == list("543210")


def test_equal_requests_get_their_answers_in_order_and_only_a_get_repeats(replay_of):
    post = request("/job", method="POST")
    replay = replay_of(
        *(exchange(r, s) for r in ("/job", post) for s in ("queued", "busy", "done"))
    )
    assert [replay("/job") for _ in range(4)] == ["queued", "busy", "done", "done"]
    assert [call.id for call in replay.matcher.unused()] == [4, 5, 6]
    assert [replay(post) for _ in range(4)] == ["queued", "busy", "done", None]
    assert "each equal call has given its answer" in replay.response(post).lines()[1]


def test_parallel_posts_get_their_own_answers_in_any_order(replay_of):
    replay = replay_of(*(exchange(request("/add", {"n": n}), str(n)) for n in range(20)))
    order = [n * 7 % 20 for n in range(20)]
    assert [int(replay(request("/add", {"n": n}))) for n in order] == order


def test_a_case_run_alone_gets_its_own_answers(replay_of):
    replay = replay_of(cases={case: [exchange("/count", case)] for case in ("one", "two")})
    replay.begin("two")
    assert [replay("/count"), replay("/count")] == ["two", "two"]


def test_all_byte_values_come_back(replay_of):
    body = bytes(range(256))
    replay = replay_of(exchange(request("/", body), body))
    assert replay.response(request("/", body[::-1])).differences[0].field == "body"
    assert replay.response(request("/", body)).body == body


def location(response):
    return dict(response.headers)["Location"]


def test_redirects_and_polls_follow_their_locations(replay_of):
    replay = replay_of(
        exchange("/a", headers=[("Location", "/gate")], status=302),
        exchange("/gate", headers=[("Location", "/a")], status=302),
        exchange("/a", headers=[("Location", f"/a/41/{RANDOM}?sig=plum-7731-aa")], status=202),
        exchange(f"/a/41/{RANDOM}?sig=plum-7731-aa", "done"),
    )
    url = "/a"
    for _ in range(3):
        url = location(replay.response(url))
    assert url.startswith("/a/41/redacted-")
    assert replay(url) == "done"


def test_a_key_echoed_in_a_next_url_leads_to_page_two(replay_of):
    page_two = f"{API}/list?key=plum-7731-aa&page=2"
    replay = replay_of(
        exchange("/list?key=plum-7731-aa", {"next": page_two}, [("Link", f"<{page_two}>")]),
        exchange(page_two, "two"),
    )
    first = replay.response("/list?key=dummy-0000-zz")
    assert dict(first.headers)["Link"] == f"<{json.loads(first.body)['next']}>"
    assert replay(json.loads(first.body)["next"]) == "two"


@pytest.mark.parametrize("dummy", ["x", "dummy", "dummy-0000-zz", "9" * 200])
@pytest.mark.parametrize("real", ["123:plum-7731-aa", RANDOM])
def test_any_dummy_stands_for_a_forwarded_credential(replay_of, real, dummy):
    def calls(token):
        urls = (f"/bot{token}/send", f"/{token}", f"/?key={token}", f"/?k={token}")
        return [*map(request, urls), request("/", {"text": f"use {token} now"})]

    recorded = [exchange(sent, str(index)) for index, sent in enumerate(calls(real))]
    replay = replay_of(*recorded, forwarded={"BOT_TOKEN": real}, replay_env={"BOT_TOKEN": dummy})
    assert [replay(sent) for sent in calls(dummy)] == list("01234")


def test_a_short_real_key_matches_a_long_stand_in(replay_of):
    options = {"forwarded": {"API_KEY": "abc"}, "replay_env": {"API_KEY": RANDOM}}
    assert replay_of(exchange("/?key=abc", "yes"), **options)(f"/?key={RANDOM}") == "yes"


def test_issued_tokens_find_their_own_answers_in_any_order(replay_of):
    users = {"ann": "plum-7731-aa", "bob": "fig-20984-bb"}
    replay = replay_of(
        *(exchange(f"/login?user={user}", {"token": token}) for user, token in users.items()),
        *(exchange(f"/me/{token}", user) for user, token in users.items()),
    )
    tokens = {user: json.loads(replay(f"/login?user={user}"))["token"] for user in users}
    assert [replay(f"/me/{tokens[user]}") for user in ("bob", "bob", "ann")] == [
        "bob",
        "bob",
        "ann",
    ]


def test_a_value_that_only_a_later_answer_revealed_as_secret_still_matches(replay_of):
    sent = [request("/coins/0x7731aa20984bb"), request("/", {"value": "0x7731aa20984bb"})]
    replay = replay_of(
        *(exchange(one, "yes") for one in sent), exchange(body={"token": "0x7731aa20984bb"})
    )
    assert [replay(one) for one in sent] == ["yes", "yes"]


def test_a_token_from_an_unnamed_field_matches_in_a_path(replay_of):
    replay = replay_of(
        exchange("/open", "plum-7731-aa"),
        exchange("/use/plum-7731-aa", "yes"),
        exchange(request(headers=[("Authorization", "plum-7731-aa")])),
    )
    assert replay(f"/use/{replay('/open')}") == "yes"


def test_a_label_in_a_query_matches_its_segment_when_run_alone(replay_of):
    replay = replay_of(exchange(f"/sheets/{RANDOM}"), exchange(f"/find?in={RANDOM}", RANDOM))
    assert replay(f"/find?in={RANDOM[::-1]}") is None
    assert replay(f"/find?in={RANDOM}") == RANDOM


@pytest.mark.parametrize(
    ("recorded", "later"),
    [({"show_paths": ("api.example.test",)}, {}), ({}, {"names": ("ssn",)})],
)
def test_new_settings_need_no_new_recording(replay_of, recorded, later):
    sent = request("/people/1?ssn=12")
    replay = replay_of(exchange(sent, "yes"), settings=Settings(**recorded), replay_settings=later)
    assert replay(sent) == "yes"


@pytest.mark.parametrize(
    ("vary", "rule"),
    [
        (lambda now: request("/", {"sku": "A4", "sent_at": now}), "body.sent_at"),
        (lambda now: request("/", {"rows": [{"at": now}, {"at": now}]}), "body.rows[*].at"),
        (lambda now: request("/", {"a.b": now}), 'body["a.b"]'),
        (lambda now: request(f"/?time={now}"), "query.time"),
        (lambda now: request(f"/runs/{now}"), "path[1]"),
        (lambda now: request("/", f"<a><at>{now}</at></a>", XML), "body.a.at"),
        (lambda now: request(headers=[("Range", f"bytes={now}-")]), "header.range"),
    ],
)
def test_a_miss_gives_the_rule_that_mends_it(replay_of, vary, rule):
    recorded = [exchange(request("/other/1/2", {"x": 1})), exchange(vary(1), "yes")]
    miss = replay_of(*recorded).response(vary(2))
    assert miss.closest == 2
    (offered,) = tomllib.loads(miss.rule)["ignore"]
    assert offered.startswith(f"{vary(1).method} api.example.test/") and offered.endswith(
        f" {rule}"
    )
    for each in (offered, rule):
        assert replay_of(*recorded, replay_settings={"ignore": (each,)})(vary(2)) == "yes"


def test_a_difference_that_may_follow_from_the_arguments_gets_no_rule(replay_of):
    replay = replay_of(cases={"Seoul": [exchange("/?city=seoul&at=1")]})
    replay.begin("Seoul", {"for": "Busan"})
    miss = replay.response("/?city=busan&at=1")
    assert (miss.rule, miss.lines()[-2]) == (
        "",
        "That call was recorded with other tool arguments.",
    )
    replay.begin("Seoul")
    miss = replay.response("/?city=seoul&at=2")
    assert miss.rule == 'ignore = ["GET api.example.test/ query.at"]'


def test_a_miss_names_what_differs_and_holds_no_secret(replay_of):
    def order(token, **fields):
        body = {"password": "pear", "note": f"{'x' * 100} {token}"} | fields
        return request(f"/{RANDOM}?key={token}", body, [("Authorization", token)])

    replay = replay_of(exchange(order("plum-7731-aa", sku="A4", text="y" * 99 + "old")))
    miss = replay.response(order("fig-20984-bb", text="y" * 99 + "\x1bnew"))
    assert miss.differences[0] == Difference("body.sku", '"A4"', None)
    assert miss.lines()[2:4] == [
        '  body.sku: recorded "A4", sent nothing',
        f'  body.text: recorded …{"y" * 20}old", sent …{"y" * 20}\\x1bnew"',
    ]
    assert not [secret for secret in ("plum", "fig", "pear", RANDOM) if secret in repr(miss)]


def test_an_empty_recording_and_another_host_get_no_rule(replay_of):
    assert replay_of().response("/").lines()[1] == "The recording has no HTTP calls."
    assert replay_of(exchange("/")).response("https://other.test/").rule == ""


json_values = st.recursive(
    st.none() | st.booleans() | st.integers(0, 2) | st.text('1a."[', max_size=2),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.text('a0."[]', max_size=3), inner, max_size=2)
    ),
    max_leaves=4,
)


@settings(derandomize=True, deadline=None, database=None, max_examples=60)
@given(st.lists(json_values, min_size=1, max_size=8, unique_by=canonical))
def test_each_distinct_json_body_gets_its_own_answer(tmp_path_factory, bodies):
    recorded = [exchange(request("/", [body]), str(n)) for n, body in enumerate(bodies)]
    with open_recording(record(tmp_path_factory.mktemp("json") / "a.db", *recorded)) as recording:
        replay = Replay(recording, {}, {})
        for n, body in reversed(list(enumerate(bodies))):
            assert replay(request("/", json.dumps([body], sort_keys=True, indent=1))) == str(n)
