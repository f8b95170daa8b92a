import html
import io
import re

import pytest
from mitmproxy.io import FlowReader

from mcpeak_dashboard.recordings.timeline import Filters, page_of
from mcpeak_recorder.model import CALL_TOOL, Operation
from mcpeak_recorder.store.editing import convert
from mcpeak_recorder.store.reader import open_recording
from tests.support.editor import JSON, Screen, write_mock
from tests.support.recordings import bytes_in, close, exchange, new_writer, record, request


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


def test_the_review_leads_to_every_host_url_and_hidden_name(client, project):
    urls = [f"https://host{n}.example/a" for n in range(12)]
    urls += [f"https://one.example/{n}" for n in range(13)]
    secrets = {f"password{n}": f"plum-7731-{n:04}-fig" for n in range(262)}
    record(project / "a.session.db", exchange(body={"urls": urls, **secrets}))
    pages = [client.get("/recordings/view?file=a.session.db").text]
    for page in pages:
        more = re.findall(r'data-more hx-get="(recordings/review.*?)"', page)
        pages += [client.get(html.unescape(address)).text for address in more]
    assert "25 URLs left in" in pages[0]
    assert [text for text in (*urls, *secrets) if f">{text}<" not in "".join(pages)] == []


@pytest.mark.parametrize("form", [{"kind": "name", "text": "badge"}, {"kind": "value"}])
@pytest.mark.parametrize("name", ["a.session.db", "a.session"])
def test_a_value_or_field_is_hidden_for_good(client, project, name, form):
    value = "Zk81qPw93LmXc7Rt"
    record(project / name, cases={"one": [exchange(body={"badge": value})]})
    assert value in client.get(f"/recordings/view?file={name}").text
    page = client.post("/recordings/hide", data={"file": name, "text": value} | form).text
    assert "Hidden for good" in page and value not in page
    assert value.encode() not in bytes_in(project)


def shown(client, query=""):
    page = client.get(f"/recordings/view?file=a.session.db&{query}").text
    return html.unescape(re.sub("<[^>]*>", "", page))


def test_every_status_and_host_has_a_chip(client, project):
    statuses = [200, 201, 204, 301, 302, 304, 400, 404, 429, 500]
    calls = [exchange(f"https://h{n}.test/", status=status) for n, status in enumerate(statuses)]
    record(project / "a.session.db", *calls, exchange(state="failed"))
    page = client.get("/recordings/view?file=a.session.db").text
    chips = set(re.findall(r'type="checkbox" name="\w+" value="(.*?)"', page))
    assert chips >= {*map(str, statuses), "failed", *(f"h{n}.test" for n in range(10))}


def test_a_call_is_shown_as_it_went(client, project):
    twice = exchange("/v1/users/41?q=a%26b%3Dc&city=%C3%A9", b'{"a": 1, "a": 2}', JSON)
    record(project / "a.session.db", twice, exchange(body="hal", state="failed", failure="reset"))
    page = shown(client, "http=1")
    assert "/v1/users/41?q=a%26b%3Dc&city=é" in page and '{"a": 1, "a": 2}' in page
    assert "200 cut off" in page


def test_the_raw_view_gives_text_as_it_came_and_other_bytes_in_hex(client, project):
    record(project / "a.session.db", exchange(body=b"[1,  2]"), exchange(body=b"PK\0\xff"))
    raw = [client.get(f"/bodies/response/{n}/raw?recording=a.session.db").text for n in (1, 2)]
    assert "[1,  2]" in raw[0] and "50 4b 00 ff" in raw[1]


def test_an_answer_shows_its_structured_content_beside_its_text(client, project):
    writer = new_writer(project / "a.session.db")
    result = {"content": [{"type": "text", "text": "mild"}], "structuredContent": {"celsius": 21}}
    writer.end(writer.begin(Operation(method=CALL_TOOL, name="weather")), result)
    close(writer)
    assert "mild" in shown(client, "call=1") and "celsius: 21" in shown(client, "call=1")
    assert client.get("/bodies/result/1/download?recording=a.session.db").json() == result


def test_a_recording_in_text_form_is_listed_and_opens(client, project):
    convert(record(project.parent / "a.db", cases={"one": [exchange()]}), project / "a.session")
    assert "a.session" in client.get("/").text
    client.get("/compare?old=a.session").raise_for_status()
    assert "done: one" in client.get("/recordings/view?file=a.session&call=1").text


def test_no_id_is_looked_up_in_a_recording_that_was_replaced(client, project):
    write_mock(project)
    with open_recording(record(project / "a.session.db", cases={"one": [exchange()]})) as first:
        query = {"identity": first.identity, "recording": "a.session.db", "file": "a.session.db"}
    record(project / "b.db", cases={"two": [exchange()]}).replace(project / "a.session.db")
    screen = Screen(client)
    card = f"{screen.at}/cards/{screen.cards[1]}"
    query |= {"call": 1, "after": 0, "scale": 1, "scope": "all", "body": "response"}
    pages = ["/recordings/timeline", "/recordings/group", "/mock/calls"]
    pages += [f"/bodies/response/1/{page}" for page in ("tree", "raw", "picture", "download")]
    pages += [f"{card}/more-calls", f"{card}/preview"]
    responses = [client.get(page, params=query) for page in pages]
    for action in ("/mock/from-recording", f"{card}/use", f"{screen.at}/answers"):
        responses.append(client.post(action, params=query, data=query | screen.held))
    assert [response.url for response in responses if "was replaced" not in response.text] == []


def test_the_downloaded_har_opens_in_mitmproxy(client, project):
    sent = request("/upload?city=%C3%A9", {"name": "서울"}, JSON)
    calls = [exchange(sent, {"sky": "맑음"}, JSON, 201), exchange(body=bytes(range(256)))]
    record(project / "a.session.db", cases={"one": calls})
    har = client.get("/recordings/har?file=a.session.db").content
    first, second = FlowReader(io.BytesIO(har)).stream()
    assert (first.request.query["city"], first.request.json()) == ("é", {"name": "서울"})
    assert (first.response.status_code, first.response.json()) == (201, {"sky": "맑음"})
    assert second.response.content == bytes(range(256))


def test_an_older_recording_is_shown_under_todays_rules(client, project):
    record(project / "a.session.db", exchange(body={"badge": "Zk81qPw93LmXc7Rt"}))
    (project / "mcpeak.toml").write_text('[redaction]\nnames = ["badge"]')
    assert "Zk81" not in shown(client, "http=1")
    assert "The file still holds 1 value" in shown(client)
    client.post("/recordings/hide", data={"file": "a.session.db", "kind": "found"})
    assert "still holds" not in shown(client) and b"Zk81" not in bytes_in(project)
