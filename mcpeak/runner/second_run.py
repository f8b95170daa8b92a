"""Running cases again on their new recording, to learn which values the server generates."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from mcpeak.model.suite import Case, Json
from mcpeak.runner.case import run_case
from mcpeak.runner.events import Notice
from mcpeak.runner.server_under_test import ServerUnderTest
from mcpeak.runner.setup import Selection, open_server
from mcpeak_recorder import CALL_TOOL, Evidence
from mcpeak_recorder.base.errors import UserError

_PURPOSE = "to learn which values are new in each run"

log = logging.getLogger(__name__)


def learn_generated_values(
    selections: Sequence[Selection], evidence: Evidence, *, include_destructive: bool
) -> Iterator[Notice]:
    """Only suites that sent a value which may be generated run again, and never on the real API."""
    setup = replace(selections[0].setup, mode="replay", allow_network=False, learning=evidence)
    doubtful = [
        replace(selection, setup=setup)
        for selection in selections
        if any(_is_doubtful(selection, case, evidence) for case in selection.cases)
    ]
    if not doubtful:
        return
    assert setup.recording
    withheld: list[str] = []
    try:
        with open_server(doubtful) as server:
            for selection in doubtful:
                withheld += _run_again(selection, server, evidence, include_destructive)
        evidence.save(setup.recording)
    except UserError as error:
        yield Notice(f"The server could not be run again {_PURPOSE}: {error.message}")
    if withheld:
        yield Notice(
            f"Cases that call a destructive tool were not run again {_PURPOSE}: "
            f"{', '.join(withheld)}. If they miss in replay, record with --include-destructive."
        )


def _run_again(
    selection: Selection, server: ServerUnderTest, evidence: Evidence, include_destructive: bool
) -> Iterator[str]:
    """Gives the ids of the doubtful cases that were left out."""
    server.ready()
    if evidence.has_other_connections and not (server.harness and server.harness.is_isolated):
        raise UserError("It has connections other than HTTP, and cannot be cut off here.", "")
    for case in selection.cases:
        if include_destructive or not _calls_destructive_tool(case, server.tools):
            log.debug("Running %s again %s.", case.id, _PURPOSE)
            run_case(selection.suite, case, server)
        elif _is_doubtful(selection, case, evidence):
            yield case.id
    server.stop()


def _is_doubtful(selection: Selection, case: Case, evidence: Evidence) -> bool:
    return not evidence.doubtful.isdisjoint([None, (selection.suite.id, case.id)])


def _calls_destructive_tool(case: Case, tools: Mapping[str, Json]) -> bool:
    operations = (step.operation for step in (*case.steps, *case.cleanup))
    called = (tools.get(each.name, {}) for each in operations if each.method == CALL_TOOL)
    annotations = (tool.get("annotations") for tool in called)
    return any(
        isinstance(each, dict) and each.get("destructiveHint") is True for each in annotations
    )
