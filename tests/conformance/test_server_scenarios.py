import json
from pathlib import Path

import pytest

from mcpeak.mock.answers import load_mock
from mcpeak.mock.server import MockServer
from mcpeak.protocol.server.http import HttpServer
from tests.conformance.conftest import conformance_command
from tests.support.commands import run_command
from tests.support.mocks import http_mock

pytestmark = [pytest.mark.full, pytest.mark.node]

DEFINITION = Path(__file__).with_name("tools.mock.json")
KINDS = ["simple-text", "image", "audio", "embedded-resource", "mixed-content", "error"]
TOOLS = ["tools-list", *(f"tools-call-{kind}" for kind in KINDS)]
RESOURCES = ["list", "read-text", "read-binary", "templates-read"]
PROMPTS = ["list", "get-simple", "get-with-args", "get-embedded-resource", "get-with-image"]
IN_BOTH_ERAS = [
    *TOOLS,
    *(f"resources-{name}" for name in RESOURCES),
    *(f"prompts-{name}" for name in PROMPTS),
    "completion-complete",
    "tools-call-with-progress",
    "json-schema-2020-12",
    "dns-rebinding-protection",
]
QUESTIONS = [
    "basic-elicitation",
    "basic-sampling",
    "basic-list-roots",
    "request-state",
    "multiple-input-requests",
    "multi-round",
    "missing-input-response",
    "non-tool-request",
    "result-type",
    "unsupported-methods",
    "tampered-state",
    "capability-check",
    "ignore-extra-params",
    "validate-input",
]
SCENARIOS = {
    "2025-06-18": [*TOOLS, "server-initialize", "ping", "tools-call-elicitation"],
    "2025-11-25": [
        *IN_BOTH_ERAS,
        "server-initialize",
        "ping",
        "resources-subscribe",
        "resources-unsubscribe",
        "tools-call-sampling",
        "tools-call-elicitation",
        "elicitation-sep1034-defaults",
        "elicitation-sep1330-enums",
    ],
    "2026-07-28": [
        *IN_BOTH_ERAS,
        *(f"input-required-result-{name}" for name in QUESTIONS),
        "sep-2164-resource-not-found",
        "caching",
        "http-header-validation",
        "http-custom-header-server-validation",
    ],
}


@pytest.fixture(scope="module")
def results(node, tmp_path_factory):
    """A folder for each version. Starting the suite takes longer than running all of it."""
    folder = tmp_path_factory.mktemp("conformance")
    with http_mock(DEFINITION) as url:
        for version in SCENARIOS:
            chosen = ["--suite", "all", "--spec-version", version, "--output-dir", folder / version]
            run_command(*conformance_command(node), "server", "--url", url, *chosen, cwd=folder)
    return folder


@pytest.mark.parametrize(
    ("version", "scenario"), [(v, name) for v, names in SCENARIOS.items() for name in names]
)
def test_scenario(results, version, scenario):
    (file,) = (results / version).glob(f"server-{scenario}-2*/checks.json")
    checks = json.loads(file.read_bytes())
    assert any(check["status"] == "SUCCESS" for check in checks)
    assert [check for check in checks if check["status"] in ("FAILURE", "WARNING")] == []


def test_modern_handshake_and_subscriptions(failed_checks):
    def change_on_request(call):
        if call.tool.startswith("test_trigger_"):
            server.announce_change()

    server = MockServer(load_mock(DEFINITION), on_call=change_on_request, changing=True)
    with HttpServer(server) as http:
        failed = failed_checks("server-stateless", "2026-07-28", "server", "--url", http.url)
    assert failed == {}
