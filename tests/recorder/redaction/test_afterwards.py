import base64
import json

import pytest

from mcpeak_recorder.base.errors import UserError
from mcpeak_recorder.redaction import holds_placeholder
from mcpeak_recorder.review.review import review_of
from mcpeak_recorder.settings import Settings
from mcpeak_recorder.store.reader import open_recording
from mcpeak_recorder.store.redacting import open_redacted, redact_recording
from tests.recorder.redaction.corpus import samples
from tests.support.recordings import exchange, record, request

RANDOM = "Zq7Lm2Xc9Vb4Nn6Kd1Rt8Wy3"
PERSON = {"slug": RANDOM, "email": "ann@x.test", "city": "Oslo", "note": "acct-1234 in Oslofjord"}


def contents(folder):
    return b"".join(path.read_bytes() for path in sorted(folder.rglob("*")) if path.is_file())


@pytest.fixture(params=["a.session.db", "a.session"])
def path(request, tmp_path):
    calls = [exchange("/users", PERSON), exchange(f"/users/{RANDOM}?to=ann%40x.test")]
    return record(tmp_path / request.param, cases={"first": calls})


def test_what_is_chosen_goes_and_stays_hidden_in_a_later_run(path, tmp_path):
    found = redact_recording(path, Settings(), ["email"], [r"acct-\d+", RANDOM], ["Oslo"])
    assert ("response body", "email", "name", 1) in found
    for _ in range(2):
        for gone in (RANDOM, "ann@", "ann%40", "acct-1234", 'Oslo"'):
            assert gone.encode() not in contents(tmp_path)
        assert b"Oslofjord" in contents(tmp_path)
        record(path, cases={"second": [exchange("/users", PERSON)]}, force=True)
    record(path, cases={case: [exchange("/", PERSON)] for case in ("first", "second")}, force=True)
    assert redact_recording(path, Settings()) == []
    with open_recording(path) as recording:
        assert recording.facts["hide"]["names"] == ["email"]


def test_a_secret_that_was_a_path_segment_gets_the_number_that_replay_will_send(path):
    redact_recording(path, Settings(), ["slug"])
    with open_recording(path) as recording:
        slug = json.loads(recording.exchange(1).response.body)["slug"]
        assert f"/{slug}?" in recording.http_call(2).url


def test_a_view_follows_later_settings_and_leaves_the_file(path, tmp_path):
    before = contents(tmp_path)
    with open_redacted(path, Settings(names=("email",))) as recording:
        assert holds_placeholder(json.loads(recording.exchange(1).response.body)["email"])
        found = review_of(recording)
    assert found.emails == []
    assert ("response body", "email", "name", 1) in found.still_in_file
    assert contents(tmp_path) == before


def test_todays_recordings_need_no_more_redaction(tmp_path):
    calls = [sample.exchange() for sample in samples("corpus-1.txt", 0)]
    path = record(tmp_path / "a.db", cases={"all": calls})
    before = path.read_bytes()
    assert redact_recording(path, Settings()) == []
    assert path.read_bytes() == before


def test_a_variable_that_is_still_set_shows_its_secret(tmp_path, monkeypatch):
    sent = exchange(request(f"/?a={RANDOM}"))
    path = record(tmp_path / "a.db", sent, forwarded={"API_KEY_PROD": "none"})
    monkeypatch.setenv("API_KEY_PROD", RANDOM)
    assert redact_recording(path, Settings()) == [("url", "", "value", 1)]
    with open_recording(path) as recording:
        assert recording.origin.credentials == ["API_KEY_PROD"]


def test_a_name_reaches_the_claims_that_a_jwt_kept(tmp_path):
    parts = [
        base64.b64encode(part).decode().rstrip("=")
        for part in (b'{"alg":"none"}', b'{"email":"ann@x.test"}')
    ]
    path = record(tmp_path / "a.db", exchange("/", {"id_token": ".".join([*parts, RANDOM])}))
    for emails in (1, 0):
        with open_recording(path) as recording:
            assert len(review_of(recording).emails) == emails
        redact_recording(path, Settings(), ["email"])


@pytest.mark.parametrize("options", [{"names": ["--"]}, {"patterns": ["("]}, {"values": ["a"]}])
def test_a_bad_choice_changes_nothing(path, tmp_path, options):
    before = contents(tmp_path)
    with pytest.raises(UserError):
        redact_recording(path, Settings(), **options)
    assert contents(tmp_path) == before
