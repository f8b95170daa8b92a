import pytest

from mcpeak.lint.rules import lint_tools
from mcpeak_recorder.model import Exchange, Request, Response
from mcpeak_recorder.store.reader import open_recording
from tests.support.stored import run_cases

BEARER = [("Authorization", "Bearer plum-7731-aa9Zq")]


@pytest.mark.parametrize(
    ("method", "url", "headers", "is_read_only", "rules"),
    [
        ("DELETE", "https://api.test/a", [], True, ["read-only-writes"]),
        ("PATCH", "https://api.test/a", [], True, ["read-only-writes"]),
        ("POST", "https://api.test/search", BEARER, True, []),
        ("PUT", "https://api.test/a", [], False, []),
        ("GET", "http://api.test/a", BEARER, True, ["plain-http-credential"]),
        ("GET", "http://api.test/a?api_key=plum-7731-aa9Zq", [], True, ["plain-http-credential"]),
        ("GET", "http://api.test/a", [("X-Shop", "east")], True, []),
        ("GET", "http://localhost:81/a", BEARER, True, []),
    ],
)
def test_annotations_and_credentials_are_held_against_traffic(
    tmp_path, method, url, headers, is_read_only, rules
):
    call = Exchange(Request(method, url, headers), Response(200, "OK", []))
    run_cases(tmp_path / "a.session.db", {"first": [call], "second": [call]})
    tool = {
        "name": "fetch",
        "description": "Fetches.",
        "inputSchema": {"type": "object"},
        "annotations": {"readOnlyHint": is_read_only},
    }
    with open_recording(tmp_path / "a.session.db") as recording:
        assert [finding.rule for finding in lint_tools([tool], recording)] == rules
