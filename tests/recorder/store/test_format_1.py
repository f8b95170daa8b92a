"""The file beside this one was written by format version 1. It must never be written again."""

import json
from pathlib import Path

import pytest

from mcpeak_recorder.har import har_chunks
from mcpeak_recorder.matching import Matcher
from mcpeak_recorder.settings import Settings
from mcpeak_recorder.store.reader import open_recording
from mcpeak_recorder.store.redacting import redact_recording
from tests.support.recordings import FORM, exchange, new_redactor, record, request

FIXTURE = Path(__file__).with_name("format-1.session.db")
TIME = 1767225600.0


@pytest.fixture
def recording():
    with open_recording(FIXTURE) as recording:
        yield recording


def test_its_origin_and_tool_calls(recording):
    names = ["API_KEY", "API_URL"], ["API_KEY"]
    assert recording.origin == (["node", "server.mjs"], *names, TIME, True, False)
    assert recording.server.info == {"name": "orchard", "version": "1.0"}
    assert recording.server.tools == [{"name": "pick", "inputSchema": {"type": "object"}}]
    answer = {"content": [{"type": "text", "text": "ripe"}]}
    ripe, down = recording.interactions(name="pick", results=True)
    assert [(c.id, c.case, c.operation.params, c.error, c.result) for c in (ripe, down)] == [
        (1, "ripe", {"city": "서울"}, None, answer),
        (2, "down", {}, "timed out", None),
    ]
    for call in (ripe, down):
        assert (call.started_at, call.duration, call.is_error, call.http_count) == (
            TIME,
            0,
            False,
            2,
        )
    assert [call.id for call in recording.http_calls(arguments={"city": "서울"})] == [2, 3]


def test_calls_are_found_by_their_arguments(recording):
    # The stored key is a digest of the canonical spelling, so that spelling may never drift.
    arguments = {
        "😀": "",
        "\uff5e": '"서울"\n/\x7f\u2028',
        "가": {"a": True, "b": None},
        "é😀": [1.50, 0.1, 1e21, 1e-7, -0.0, 2, 12345678901234567890123],
    }
    for id, wanted in enumerate([{"city": "서울"}, {}, arguments], 1):
        assert [call.id for call in recording.interactions(params=wanted)] == [id]


def test_no_copy_of_a_url_outlives_its_redaction(tmp_path):
    path = FIXTURE.copy(tmp_path / "a.db")
    redact_recording(path, Settings(), values=["x.test/more"])
    assert b"x.test/more" in FIXTURE.read_bytes()
    assert b"x.test/more" not in path.read_bytes()


def test_its_summaries(recording):
    assert recording.counts().statuses == {"200": 2, "201": 1, "failed": 1, "unfinished": 1}
    assert (recording.variable_numbers, recording.stand_ins) == ({"API_KEY": 1}, {})
    assert recording.addresses() == {"api.example.test": "192.0.2.1"}
    assert ("response body", "token", "name", 1) in recording.hidden_totals()
    assert ("response body", "token", "name", "redacted-secret-00000002") in recording.hidden(1)
    assert len(json.loads(b"".join(har_chunks(recording)))["log"]["entries"]) == 5


def test_every_call_replays(recording):
    redactor = new_redactor({"API_KEY": "dummy"})
    matcher = Matcher(recording, redactor, Settings())

    def match(sent):
        return matcher.match(sent).stored

    login = match(request("/login", "client_secret=dummy", FORM))
    assert (login.started_at, login.duration) == (TIME, 0.25)
    assert login.response.body == b'{"token": "redacted-secret-00000002"}'
    bearer = [("Authorization", "Bearer redacted-secret-00000002")]
    tree = match(request("/trees/7?city=서울", headers=bearer))
    assert tree.http_version == "HTTP/2"
    assert redactor.restore(tree.response) == (
        *(201, "OK", [("Location", "/trees/41")]),
        b'{"z":1.10,"more":"https://x.test/more"}',
    )
    assert match(request("/photo")).response.body == bytes(range(256))
    assert match(request("/down"))[1:4] == (None, "failed", "connection reset")
    assert match(request("/film")).response_not_kept == "too large"


def test_it_can_be_added_to(tmp_path):
    copy = tmp_path / "a.db"
    copy.write_bytes(FIXTURE.read_bytes())
    with open_recording(record(copy, exchange("/photo"), mode="append")) as recording:
        assert recording.http_call(6).url == recording.http_call(3).url
