"""What the server changed must not be answered as if it had not."""

import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import pytest

from mcpeak_recorder.matching import matcher
from mcpeak_recorder.matching.writes import is_write
from tests.support.recordings import FORM, exchange, new_redactor, request

KEY = "plum-7731-aa"
BEARER = [("Authorization", f"Bearer {KEY}")]
XML = [("Content-Type", "text/xml")]
ADD, REMOVE = request("/items", {"name": "pear"}), request("/items/1", method="DELETE")


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(matcher, "GRACE_SECONDS", 0.02)


def in_turn(*exchanges):
    """Each ends before the next begins."""
    start = time.time() - 1
    return [
        each._replace(started_at=start + n / 100, duration=0.001)
        for n, each in enumerate(exchanges)
    ]


def with_header(name, value):
    return request("/balance", headers=[(name, value)])


def test_each_account_gets_its_own_answer(replay_of):
    accounts = [f"acct_{n}A9xQ2mZ7" for n in range(4)]
    replay = replay_of(*(exchange(with_header("Stripe-Account", each), each) for each in accounts))
    assert [replay(with_header("Stripe-Account", each)) for each in accounts[::-1]] == accounts[
        ::-1
    ]
    assert replay(with_header("Stripe-Account", "acct_9A9xQ2mZ7")) is None


@pytest.mark.parametrize(
    ("name", "recorded", "sent"),
    [
        ("X-GitHub-Api-Version", "2022-11-28", "2022-11-29"),
        ("X-Tenant", "north", "south"),
        ("Prefer", "return=minimal", "return=representation"),
        ("Content-Type", "application/json", "text/plain"),
        ("If-Match", '"1"', '"2"'),
        ("Cookie", "theme=dark", "theme=light"),
        ("Idempotency-Key", "order-1", "order-2"),
        ("Authorization", f"Bearer {KEY}", f"Basic {KEY}"),
        ("Authorization", f"Bearer {KEY}", "Bearer undefined"),
        ("Authorization", f"Bearer {KEY}", "Bearer "),
        ("X-Api-Key", KEY, "None"),
    ],
)
def test_a_header_that_is_changed_dropped_or_added_misses(replay_of, name, recorded, sent):
    replay = replay_of(exchange(with_header(name, recorded)))
    assert (replay(with_header(name, sent)), replay("/balance")) == (None, None)
    assert replay_of(exchange("/balance"))(with_header(name, recorded)) is None


def test_a_credential_that_is_no_longer_sent_is_named(replay_of):
    miss = replay_of(exchange(request("/users", headers=BEARER))).response("/users")
    assert miss.lines()[1:4] == [
        "Closest is call 1: GET https://api.example.test/users",
        "  header.authorization: recorded Bearer redacted-secret-00000001, sent nothing",
        "That call had a credential which the server no longer sends.",
    ]
    assert not miss.rule


def test_not_modified_answers_only_the_same_condition(replay_of):
    conditional = with_header("If-None-Match", '"7"')
    replay = replay_of(exchange(conditional, status=304))
    assert (replay("/balance"), replay(with_header("If-None-Match", '"8"'))) == (None, None)
    assert replay.response(conditional).status == 304


def test_a_write_that_is_no_longer_sent_is_named(replay_of):
    replay = replay_of(cases={"add": [exchange("/items"), exchange(ADD)]})
    replay.begin("add")
    replay("/items")
    assert "no longer sends a write: call 2, POST https://api.example.test/items" in replay.end()


def test_a_write_at_start_up_that_is_no_longer_sent_is_named(replay_of):
    replay = replay_of(exchange(ADD), cases={"idle": []})
    replay.begin("idle")
    assert [miss.closest for miss in replay.matcher.unsent_startup_writes()] == [1]


@pytest.mark.parametrize(
    "calls", [(ADD, REMOVE), (ADD, request("/items")), (request("/items"), ADD)]
)
def test_another_order_around_a_write_fails(replay_of, calls):
    recorded = {"flow": in_turn(*map(exchange, calls))}
    replay = replay_of(cases=recorded)
    replay.begin("flow")
    for sent in calls[::-1]:
        replay(sent)
    assert "asked in another order: call 1" in replay.end()
    (rule,) = replay.findings[0].rule.split('"')[1::2]
    replay = replay_of(cases=recorded, replay_settings={"ignore": (rule,)})
    replay.begin("flow")
    assert [replay(sent) for sent in calls[::-1]] == ["", ""] and not replay.end()


def test_concurrent_writes_may_arrive_in_another_order(replay_of, monkeypatch):
    monkeypatch.setattr(matcher, "GRACE_SECONDS", 30)
    replay = replay_of(cases={"flow": in_turn(exchange(ADD, "1"), exchange(REMOVE, "2"))})
    replay.begin("flow")
    with ThreadPoolExecutor() as threads:
        second = threads.submit(replay, REMOVE)
        time.sleep(0.05)
        assert (replay(ADD), second.result()) == ("1", "2")
    assert not replay.end()


def test_a_read_does_not_repeat_across_a_write(replay_of):
    replay = replay_of(cases={"flow": in_turn(exchange("/items", "[]"), exchange(ADD))})
    replay.begin("flow")
    assert [replay(sent) for sent in ("/items", "/items", ADD, "/items")] == ["[]", "[]", "", None]


def test_a_new_case_borrows_only_what_no_write_could_have_changed(replay_of):
    replay = replay_of(cases={"add": [exchange(ADD)], "list": [exchange("/items", "[pear]")]})
    replay.begin("new, before")
    miss = replay.response("/items")
    assert miss.cannot_replay and "a write lies between" in miss.lines()[1]
    assert replay(ADD) is None
    replay.begin("add")
    replay(ADD)
    replay.begin("new, after")
    assert replay("/items") == "[pear]"


def test_a_case_does_not_take_the_write_of_the_next(replay_of):
    replay = replay_of(cases={"preview": [], "commit": [exchange(ADD), exchange("/items")]})
    replay.begin("commit")
    assert [replay(ADD), replay("/items"), replay(ADD)] == ["", "", None]
    replay = replay_of(cases={"preview": [], "commit": [exchange(ADD), exchange("/items")]})
    replay.begin("preview")
    assert replay(ADD) is None


def test_an_offered_rule_covers_one_route(replay_of):
    recorded = [exchange("/runs/17"), exchange("/users/1"), exchange("/runs/17/logs?start=1")]
    (rule,) = replay_of(*recorded[::2]).response("/runs/18").rule.split('"')[1::2]
    assert rule == "GET api.example.test/runs/* path[1]"
    replay = replay_of(*recorded, replay_settings={"ignore": (rule,)})
    assert [replay(url) for url in ("/runs/18", "/users/undefined")] == ["", None]
    assert replay("/runs/18/logs?start=1") is None


@pytest.mark.parametrize(
    ("rule", "vary"),
    [
        ("body.*.id", lambda n: request("/", {"a": {"id": n}, "b": {"id": n}})),
        ('body["sent at"]', lambda n: request("/", {"sent at": n})),
        ("query.page[size]", lambda n: request(f"/?page[size]={n}")),
        ("header.X-Build", lambda n: with_header("X-Build", str(n))),
        ("body.r.row[*].at", lambda n: request("/", f"<r><row><at>{n}</at></row></r>", XML)),
    ],
)
def test_rules_use_the_syntax_of_paths(replay_of, rule, vary):
    replay = replay_of(exchange(vary(1), "yes"), replay_settings={"ignore": (rule, "query.unused")})
    assert replay(vary(2)) == "yes"
    assert [each.has_matched for each in replay.matcher.index.reader.rules] == [True, False]


@pytest.mark.parametrize(
    ("recorded", "sent"),
    [
        ("0.100000000000000001", "0.100000000000000002"),
        ("12345678901234568.99", "12345678901234567.89"),
        ("1e400", "2e400"),
    ],
)
def test_numbers_are_exact(replay_of, recorded, sent):
    replay = replay_of(exchange(request("/", f'{{"n": {recorded}}}'), "yes"))
    assert replay(request("/", f'{{"n": {sent}}}')) is None
    assert replay(request("/", f'{{"n":{recorded}}}')) == "yes"


def test_memory_is_flat_in_the_number_of_misses(replay_of):
    def upload(number):
        return request("/upload", {"n": number, "data": "word " * 260_000})

    replay, misses, held = replay_of(exchange(upload(0))), [], []
    tracemalloc.start()
    try:
        for number in range(1, 9):
            misses.append(replay.response(upload(number)))
            held.append(tracemalloc.get_traced_memory()[0])
    finally:
        tracemalloc.stop()
    assert held[-1] - held[2] < 1_000_000
    assert [str(each) for each in misses[-1].differences] == ["body.n: recorded 0, sent 8"]


@pytest.mark.parametrize(
    ("sent", "answer", "expected"),
    [
        (request("/items"), {}, False),
        (ADD, {}, True),
        (REMOVE, {}, True),
        (request("/search", {"q": "pear"}), {}, False),
        (request("/query", {"sql": "INSERT INTO t VALUES (1)"}), {}, True),
        (request("/graphql", {"query": "{ viewer { login } }"}), {}, False),
        (request("/graphql", {"query": "mutation { star }"}), {}, True),
        (request("/", {"jsonrpc": "2.0", "method": "eth_getBalance"}), {}, False),
        (request("/", {"jsonrpc": "2.0", "method": "getOrCreate"}), {}, True),
        (request("/pay", {"method": "list"}), {}, True),
        (request("/", {"a": 1}, [("X-Amz-Target", "DynamoDB_20120810.GetItem")]), {}, False),
        (request("/oauth", "grant_type=client_credentials", FORM), {}, False),
        (request("/start", {"password": KEY}), {"token": "fig-20984-bb"}, False),
        (request("/keys", {"name": "ci"}, BEARER), {"token": "fig-20984-bb"}, True),
    ],
)
def test_what_is_a_write(sent, answer, expected):
    redactor = new_redactor()
    stored = redactor.exchange(exchange(sent, answer))[0]
    assert is_write(stored, redactor.salt) == expected
