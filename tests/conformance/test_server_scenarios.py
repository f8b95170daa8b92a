from pathlib import Path

import pytest

from mcpeak.mock.answers import load_mock
from mcpeak.mock.server import MockServer
from mcpeak.protocol.server.http import HttpServer
from tests.support.mocks import http_mock

pytestmark = [pytest.mark.full, pytest.mark.node]

DEFINITION = Path(__file__).with_name("tools.mock.json")
KINDS = ["simple-text", "image", "audio", "embedded-resource", "mixed-content", "error"]
TOOLS = ["tools-list", *(f"tools-call-{kind}" for kind in KINDS)]
NEWER = ["json-schema-2020-12", "dns-rebinding-protection"]
SCENARIOS = {
    "2025-06-18": [*TOOLS, "server-initialize", "ping"],
    "2025-11-25": [*TOOLS, *NEWER, "server-initialize", "ping"],
    "2026-07-28": [
        *TOOLS,
        *NEWER,
        "http-header-validation",
        "http-custom-header-server-validation",
    ],
}


@pytest.fixture(scope="module")
def url():
    with http_mock(DEFINITION) as url:
        yield url


@pytest.mark.parametrize(
    ("version", "scenario"), [(v, name) for v, names in SCENARIOS.items() for name in names]
)
def test_scenario(failed_checks, url, version, scenario):
    assert failed_checks(scenario, version, "server", "--url", url) == {}


def test_modern_handshake_and_subscriptions(failed_checks):
    def change_on_request(call):
        if call.tool == "test_trigger_tool_change":
            server.announce_change()

    server = MockServer(load_mock(DEFINITION), on_call=change_on_request, changing=True)
    with HttpServer(server) as http:
        failed = failed_checks("server-stateless", "2026-07-28", "server", "--url", http.url)
    # These two need a tool that asks the client for sampling, which a mock never does.
    assert set(failed) == {
        "sep-2575-server-rejects-undeclared-capability",
        "sep-2575-missing-capability-http-400",
    }


def test_tool_lists_carry_caching_hints(failed_checks, url):
    failed = failed_checks("caching", "2026-07-28", "server", "--url", url)
    assert [check for check in failed if "prompts" not in check and "resources" not in check] == []
