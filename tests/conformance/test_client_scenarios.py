import shlex
import sys
from pathlib import Path

import pytest

pytestmark = [pytest.mark.full, pytest.mark.node]

CLIENT = shlex.join([sys.executable, str(Path(__file__).with_name("client.py"))])
SCENARIOS = {
    "2025-06-18": ["initialize", "tools_call"],
    "2025-11-25": [
        "initialize",
        "tools_call",
        "json-schema-2020-12-preservation",
        "sse-retry",
        "elicitation-sep1034-client-defaults",
    ],
    "2026-07-28": [
        "request-metadata",
        "tools_call",
        "http-standard-headers",
        "http-custom-headers",
        "http-invalid-tool-headers",
        "json-schema-2020-12-preservation",
        "json-schema-ref-no-deref",
        "sep-2322-client-request-state",
    ],
}


@pytest.mark.parametrize(
    ("version", "scenario"), [(v, name) for v, names in SCENARIOS.items() for name in names]
)
def test_scenario(failed_checks, version, scenario):
    assert failed_checks(scenario, version, "client", "--command", CLIENT) == {}
