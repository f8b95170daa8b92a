"""Whole recordings of cases, for the tests of storing and comparing them."""

from pathlib import Path

from mcpeak_recorder.model import CALL_TOOL, STARTUP, Operation, RecordedCase, ServerDescription
from mcpeak_recorder.store.reader import open_recording
from tests.support.recordings import close, new_writer


def text_result(text):
    return {"content": [{"type": "text", "text": text}]}


def run_cases(path, cases, *, suite="s", has=None, startup=(), results=None, tools=(), **options):
    """Record `cases`, each an id and its exchanges, from a suite that `has` these ids."""
    writer = new_writer(path, force=True, **options)
    writer.describe_server(ServerDescription(info={"name": "server"}, tools=list(tools)))
    writer.set_suites({suite: list(has or cases)})
    for item in startup:
        writer.add(item)
    for case, items in cases.items():
        writer.begin_case(RecordedCase(id=case, suite=suite))
        call = writer.begin(Operation(method=CALL_TOOL, name="fetch", params={}), case, suite)
        for item in items:
            writer.add(item._replace(interaction=call))
        writer.end(call, text_result((results or {}).get(case, "done")))
    close(writer)
    return writer.saved


def bodies_by_case(path):
    """In the recording's order. The key None has the calls outside any interaction."""
    with open_recording(path) as recording:
        calls = {None: recording.exchanges_of(STARTUP)}
        calls |= {each.case: each.http_calls for each in recording.all_interactions(http=True)}
    return {
        case: [call.response and call.response.body.decode() for call in found]
        for case, found in calls.items()
        if found or case
    }


def files_in(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}
