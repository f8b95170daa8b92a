import json

from mcpeak_recorder.har import har_chunks
from mcpeak_recorder.redaction import PLACEHOLDER
from mcpeak_recorder.store.reader import open_recording
from tests.support.recordings import exchange, record, request

SESSION = "q8Zr1-Lm40xTb77Kd"


def test_cookies_are_listed_with_their_values_hidden(tmp_path):
    sent = request("/a", headers=[("Cookie", f"sid={SESSION}; id2={SESSION}x")])
    attributes = "Path=/; Expires=Wed, 21-Oct-2037 07:28:00 GMT; HttpOnly"
    answer = [("Set-Cookie", f"sid={SESSION}; {attributes}"), ("set-cookie", "b=; Expires=never")]
    with open_recording(record(tmp_path / "a.db", exchange(sent, "", answer))) as recording:
        text = b"".join(har_chunks(recording)).decode()
    assert SESSION not in text
    (entry,) = json.loads(text)["log"]["entries"]
    assert [cookie["name"] for cookie in entry["request"]["cookies"]] == ["sid", "id2"]
    kept, cleared = entry["response"]["cookies"]
    assert PLACEHOLDER.fullmatch(kept.pop("value"))
    assert kept == {
        "name": "sid",
        "path": "/",
        "expires": "2037-10-21T07:28:00+00:00",
        "httpOnly": True,
        "secure": False,
    }
    assert cleared == {"name": "b", "value": "", "httpOnly": False, "secure": False}
