import json

import pytest

from mcpeak_dashboard.folder import Folder
from mcpeak_dashboard.recordings import bodies
from mcpeak_dashboard.recordings.tree import PAGE_ROWS, tree_of
from tests.support.recordings import exchange, record

SOURCE = bodies.Source("a.session.db", "response", 1)
FILE = {"recording": "a.session.db"}


def view_of(project, body, content_type="", **rest):
    headers = [("Content-Type", content_type)] if content_type else []
    record(project / "a.session.db", exchange(body=body, headers=headers, **rest))
    return view(project)


def view(project, source=SOURCE):
    with Folder(project).recording(source.recording) as recording:
        return bodies.preview_of(recording, source)


@pytest.mark.parametrize(
    ("data", "content_type", "text"),
    [
        ("café".encode("latin-1"), "text/plain; charset=ISO-8859-1", "café"),
        ("서울".encode("euc-kr"), "text/html;charset=euc-kr", "서울"),
        ("서울".encode("utf-16"), "text/plain; charset=utf-16", "서울"),
        ("서울".encode("utf-8-sig"), "", "서울"),
        ("<meta charset=euc-kr>서울".encode("euc-kr"), "text/html", "<meta charset=euc-kr>서울"),
        (b"<?xml encoding='latin1'?>\xe9", "text/xml", "<?xml encoding='latin1'?>é"),
        (b'{"error": 1}', "image/png", '{"error": 1}'),
        (b"plain", "text/plain; charset=none", "plain"),
        (b"abcd", "text/plain; charset=hex", "abcd"),
        (bytes(range(256)), "", None),
    ],
)
def test_text_is_read_in_its_declared_charset(project, data, content_type, text):
    assert view_of(project, data, content_type).text == text


def test_a_tree_keeps_key_order_and_number_spelling(project):
    rows = view_of(project, b'{"z": 1.10, "a": [], "n": null}').tree.children
    assert [(row.path, row.text) for row in rows] == [
        (("z",), "1.10"),
        (("a",), "[]"),
        (("n",), "null"),
    ]


def test_a_long_list_comes_in_pages():
    document = {"items": list(range(PAGE_ROWS + 2))}
    assert tree_of(document).children[0].children == []
    rest = tree_of(document, ("items",), tree_of(document, ("items",)).next_offset)
    assert [row.value for row in rest.children] == [PAGE_ROWS, PAGE_ROWS + 1]
    assert rest.next_offset is None


def test_a_large_body_is_previewed_by_its_start_and_loads_whole(project):
    document = ["서울" * 100] * 1000
    shown = view_of(project, json.dumps(document, ensure_ascii=False))
    assert shown.clipped and not shown.tree and len(shown.text) == bodies.SHOWN_CHARACTERS
    assert bodies.load_value(Folder(project), SOURCE) == document


def test_a_body_is_loaded_again_after_its_recording_is_replaced(project):
    folder = Folder(project)
    for body in ([1], [2]):
        record(project / "a.session.db", exchange(body=body), force=True)
        assert bodies.load_value(folder, SOURCE) == body


def test_events_keep_their_names_and_lines(project):
    stream = ": hello\r\n\r\nevent: tick\r\nid: 7\r\ndata: a\r\ndata: b\r\n\r\ndata: cut"
    assert view_of(project, stream, "text/event-stream").events == (
        {"comment": "hello"},
        {"event": "tick", "id": "7", "data": "a\nb"},
        {"data": "cut"},
    )


def test_a_body_that_was_not_kept_says_why(client, project):
    view_of(project, b"", response_not_kept="over the size limit")
    page = client.get("/recordings/view?file=a.session.db&http=1")
    assert "Not kept: over the size limit" in page.text


def test_markup_is_never_served_as_a_document(client, project):
    view_of(project, "<svg onload='alert(1)'/>", "image/svg+xml")
    assert client.get("/bodies/response/1/picture", params=FILE).status_code == 400
    download = client.get("/bodies/response/1/download", params=FILE)
    assert download.content == b"<svg onload='alert(1)'/>"
    assert download.headers["content-type"] == "application/octet-stream"
    assert download.headers["content-disposition"].startswith("attachment")


@pytest.mark.parametrize("at", ['["b"]', '["a",5]', "[[]]", "7", "{"])
def test_a_path_that_is_not_in_the_body_is_refused(client, project, at):
    view_of(project, {"a": [1]})
    assert "no such part" in client.get("/bodies/response/1/tree", params=FILE | {"at": at}).text


def test_a_large_answer_is_previewed_by_its_start_and_loads_whole(project, monkeypatch):
    monkeypatch.setattr(bodies, "PARSED_ANSWER_BYTES", bodies.PREVIEW_BYTES)
    case = "long " * bodies.PREVIEW_BYTES
    record(project / "a.session.db", cases={case: []})
    source = SOURCE._replace(part="answer")
    shown = view(project, source)
    assert shown.clipped and "done: long" in shown.text
    assert bodies.load_value(Folder(project), source) == f"done: {case}"
