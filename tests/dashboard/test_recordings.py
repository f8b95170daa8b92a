import re

import pytest

from mcpeak_dashboard.recordings.timeline import Filters, page_of
from mcpeak_recorder.model import CALL_TOOL, Operation
from mcpeak_recorder.store.reader import open_recording
from tests.support.recordings import close, exchange, new_writer, record


@pytest.mark.parametrize(
    ("filters", "numbers"),
    [
        (Filters(), range(40)),
        (Filters(status="500"), range(0, 40, 2)),
        (Filters(search="word-1"), [1, *range(10, 20)]),
        (Filters(search="word-1", status="200"), [1, *range(11, 20, 2)]),
        (Filters(host="other.test"), []),
    ],
)
def test_pages_list_each_matching_call_once(project, filters, numbers):
    cases = {f"c{n}": [exchange(body=f"word-{n}", status=200 if n % 2 else 500)] for n in range(40)}
    groups, after = [], 0
    with open_recording(record(project / "a.db", cases=cases)) as recording:
        while after is not None:
            found, _, after = page_of(recording, filters, after)
            groups += found
    assert [(group.call.case, len(group.http_calls)) for group in groups] == [
        (f"c{n}", 1) for n in numbers
    ]


def test_a_broken_recording_is_listed_with_its_problem(client, project):
    (project / "a.session.db").write_text("version https://git-lfs.example/spec/v1")
    for address in ("/", "/recordings", "/recordings/view?file=a.session.db"):
        assert "is not an MCPeak recording" in client.get(address).text


def test_a_recording_that_was_cut_short_says_so(client, project):
    writer = new_writer(project / "a.session.db")
    writer.add(
        exchange(
            interaction=writer.begin(
                Operation(method=CALL_TOOL, name="slow", params={"text": "\ud800"})
            )
        )
    )
    close(writer, finished=False)
    assert "Unfinished" in client.get("/").text
    assert "cut short" in client.get("/recordings/view?file=a.session.db.partial").text
    assert "No answer" in client.get("/recordings/view?file=a.session.db.partial&call=1").text


@pytest.mark.parametrize("query", ["call=9", "http=9", "http=x", f"call={10**30}"])
def test_a_call_that_is_not_there_is_an_error_page(client, project, query):
    record(project / "a.session.db", exchange())
    response = client.get(f"/recordings/view?file=a.session.db&{query}")
    assert response.status_code == 400 and re.search("has no|Input should", response.text)


def test_browsing_and_exporting_change_no_existing_file(client, project):
    record(project / "a.session.db", cases={"one": [exchange()]})
    (project / "a.suite.json").write_text("mine")
    before = {path: path.read_bytes() for path in project.iterdir()}
    for address in ("view?file=a.session.db&http=1", "har?file=a.session.db"):
        client.get(f"/recordings/{address}").raise_for_status()
    client.post("/recordings/export", data={"file": "a.session.db", "kind": "suite"})
    (project / "a-2.suite.json").unlink()
    assert {path: path.read_bytes() for path in project.iterdir()} == before


def test_the_summary_says_when_it_leaves_hosts_out(client, project):
    body = " ".join(f"https://host{n}.example/a" for n in range(12))
    record(project / "a.session.db", exchange(body=body))
    page = client.get("/recordings/view?file=a.session.db").text
    assert "More than 10 URLs left in bodies" in page and "There are more hosts" in page
