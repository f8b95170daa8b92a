import json

import pytest

from mcpeak.export.expectations import content_assertions
from mcpeak.export.mock import mock_from, mock_from_recording
from mcpeak.export.source import Source
from mcpeak.export.suite import cases_from, suite_from_recording
from mcpeak.mock.answers import Mock
from mcpeak.mock.state import State
from mcpeak.model.suite import Assertion
from mcpeak.model.suite_format import check_suite
from mcpeak.model.target import Target
from mcpeak.output_redaction import OutputRedactor
from mcpeak.protocol.results import text_result
from mcpeak.runner import assertions
from mcpeak.target_secrets import redactor_for
from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.errors import UserError
from mcpeak_recorder.model import CALL_TOOL, Interaction, Operation, ServerDescription
from mcpeak_recorder.redaction import holds_placeholder, placeholders
from mcpeak_recorder.store.reader import open_recording
from tests.support.contracts import recording_of, tool_with

TEXT = {"type": "string"}
TOOL = tool_with({"city": TEXT, "password": TEXT}, [])
IMAGE = {"type": "image", "mimeType": "image/png", "data": "aGk="}


def judge(assertion, answer):
    output = OutputRedactor(redactor_for(Target()))
    return assertions.judge(Assertion.from_json(assertion), answer, output)


@pytest.fixture
def export(tmp_path):
    def export(*calls, tools=(TOOL,)):
        """Both exports, once they are seen to be valid and the suite to pass on the mock."""
        with open_recording(recording_of(tmp_path, list(tools), calls)) as recording:
            mock, suite = mock_from_recording(recording), suite_from_recording(recording)
        assert check_suite(suite.document) == []
        served, state = Mock(mock.document), State()
        for case in suite.document["cases"]:
            if tool := case["operation"].get("tool"):
                given = served.answer(tool, case["operation"]["input"], state)
                answer, state = given.result, given.state
                assert not any(judge(one, answer) for one in case["assertions"]), case
                assert not holds_placeholder(case["assertions"])
        return mock, suite

    return export


def assertions_of(suite):
    return [case["assertions"][1:] for case in suite.document["cases"][1:]]


def test_each_kind_of_answer_is_kept(export):
    answers = [
        {"content": [{"type": "text", "text": '{ "b": 1.10, "a": [] }'}]},
        text_result("42"),
        text_result("No such city", is_error=True),
        {"content": [IMAGE, IMAGE]},
        {"content": [], "structuredContent": {"n": 1}},
        "MCP error -32602: bad city",
    ]
    mock, suite = export(*[("t", {"city": str(n)}, answer) for n, answer in enumerate(answers)])
    assert [
        {k: r[k] for k in r if k not in ("tool", "args")} for r in mock.document["responses"]
    ] == [
        {"result": {"b": 1.1, "a": []}},
        {"result": "42"},
        {"result": "No such city", "isError": True},
        {"content": [IMAGE, IMAGE]},
        {"content": [], "structuredContent": {"n": 1}},
        {"result": "MCP error -32602: bad city", "isError": True},
    ]
    assert [len(assertions) for assertions in assertions_of(suite)] == [1, 1, 1, 0, 1, 1]
    assert mock.document["tools"] == [TOOL]


def test_structured_content_is_loosened_only_where_it_differs():
    def rows(at, name="a"):
        row = {"name": name, "at": at, "token": "redacted-secret-00000001"}
        return {"content": [], "structuredContent": {"rows": [row]}}

    (assertion,) = content_assertions(rows(1), [rows(2)])
    assert not judge(assertion, rows(3))
    assert judge(assertion, rows(3, "b"))


def test_equal_calls_each_keep_their_answer(export):
    answers = [text_result({"id": 7, "state": state}) for state in ("queued", "queued", "done")]
    mock, suite = export(*[("t", {}, answer) for answer in (*answers, text_result("gone", True))])
    (response,) = mock.document["responses"]
    assert len(response["sequence"]) == 4 and "ignore" not in json.dumps(suite.document)
    assert len(assertions_of(suite)) == 4 and mock.notes == suite.notes == []


def test_redacted_values_are_never_asserted(export):
    body = {"users": [{"name": "a", "token": "kiwi-88310"}, {"name": "b", "token": "fig-20984"}]}
    _, suite = export(
        ("t", {}, text_result(body)),
        ("t", {"city": "a"}, text_result("Your key kiwi-88310, keep it.")),
    )
    (fields,), (sentence,) = assertions_of(suite)
    assert fields["ignore"] == ["users[*].token"]
    assert sentence["schema"]["allOf"] == [
        {"stringContains": "Your key"},
        {"stringContains": "keep it."},
    ]


def test_calls_with_redacted_arguments_are_named_and_match_any_credential(export):
    login = {"password": "pear-5512"}
    mock, suite = export(
        ("t", login, text_result("in")), ("t", login | {"city": "a"}, text_result("in a"))
    )
    assert all("The arguments of call 1" in one.notes[0] for one in (mock, suite))
    assert "pear" not in json.dumps([mock, suite])
    assert Mock(mock.document).answer("t", {"city": "a", "password": "x"}).result == text_result(
        "in a"
    )


def test_calls_that_differ_only_in_a_secret_each_keep_their_answer(export):
    def login(password, answer, **more):
        return "t", {"password": password} | more, text_result(answer, is_error=answer == "no")

    mock, suite = export(
        ("t", {}, text_result({"user": "guest"})),
        login("pear-5512", {"user": "ada"}),
        login("plum-7731", {"user": "guest"}),
        login("kiwi-8831", "no"),
        login("lime-2098", {"user": "ada"}),
        login("pear-5512", "plain", by={"app": 1}),
        ("t", {"by": {"app": 1, "for": 2, "password": "pear-5512"}}, text_result("nested")),
    )
    assert [one["type"] for (one,) in assertions_of(suite)] == ["bodyEquals"] * 7
    assert "ignore" not in json.dumps(suite.document)
    assert Mock(mock.document).answer("t", {"password": "x"}).result == text_result({"user": "ada"})


def test_exports_stay_valid_whatever_the_server_did(export):
    output = tool_with({"n": {"type": "integer"}})["inputSchema"]
    tools = [
        TOOL | {"outputSchema": output, "title": None, "_meta": {"mcpeak/mock": {}}},
        {"name": "broken", "inputSchema": {"type": "array"}, "annotations": 1},
        {"name": "liar", "inputSchema": {"type": "object"}, "outputSchema": output},
        {"name": "liar"},
    ]
    mock, _ = export(
        ("t", {}, text_result({"n": 1}) | {"structuredContent": {"n": 1}}),
        ("liar", {}, text_result("text")),
        ("unlisted", {}, text_result("hi")),
        ("absent", {}, text_result("Unknown tool", is_error=True)),
        ("t", {"city": "a"}, "The server stopped before it answered."),
        ("t", {"city": "b"}, {"content": [{"type": "video"}]}),
        ("t", {"city": "c"}, {"task": {"taskId": "1"}}),
        ("t", {"city": "d"}, text_result("[" * 126 + "]" * 126)),
        ("t", [1], text_result("odd")),
        tools=tools,
    )
    assert mock.document["tools"][0] == TOOL | {"outputSchema": output}
    assert [list(tool) for tool in mock.document["tools"][1:]] == [["name", "inputSchema"]] * 3
    assert [list(response) for response in mock.document["responses"]] == [
        ["tool", "args", "result"]
    ] * 3
    assert len(mock.notes) == 10


def test_calls_can_be_chosen_for_a_mock(tmp_path):
    calls = [("t", {"city": city}, text_result(city)) for city in "abc"]
    with open_recording(recording_of(tmp_path, [TOOL], calls)) as recording:
        mock = mock_from_recording(recording, [2])
    assert [response["result"] for response in mock.document["responses"]] == ["b"]


def test_an_empty_recording_is_refused(export):
    with pytest.raises(UserError, match="holds no tools"):
        export(tools=[])


@pytest.mark.parametrize(
    ("recorded", "replayed", "later", "regressed"),
    [
        (
            "Sunny at Sat, 02 Jan 2027 14:00:01 PM in Oslo",
            "Sunny at Sat, 02 Jan 2027 14:00:09 PM in Oslo",
            "Sunny at Mon, 01 Feb 2027 09:30:00 AM in Oslo",
            "Sunny at Sat, 02 Jan 2027 14:00:01 PM in Rome",
        ),
        ({"at": 1, "n": 1}, {"at": 2, "n": 1}, {"at": "x", "n": 1}, {"at": 1, "n": 2}),
        ({"a.b": [1], "n": 1}, {"a.b": [1, 2], "n": 1}, {"a.b": [], "n": 1}, {"a.b": [1]}),
        (
            {"by": {"x1": 1}, "n": 1},
            {"by": {"x2": 1}, "n": 1},
            {"by": {"x3": 1}, "n": 1},
            {"by": {}},
        ),
        ([1], [1, 2], [], {}),
    ],
)
def test_loosening_allows_what_varies_and_nothing_else(recorded, replayed, later, regressed):
    (assertion,) = content_assertions(text_result(recorded), [text_result(replayed)])
    bodies = recorded, replayed, later, regressed
    assert [judge(assertion, text_result(one)) is None for one in bodies] == [True] * 3 + [False]


def test_numbers_are_exact(export):
    amounts = jsontext.parse("[0.100000000000000001, 0.100000000000000002, 12345678901234568.99]")
    answers = [{"content": [], "structuredContent": {"n": amount}} for amount in amounts]
    exports = export(*[("t", {"n": n}, answer) for n, answer in zip(amounts, answers, strict=True)])
    for exported in exports:
        written = jsontext.compact(exported.document)
        assert all(written.count(jsontext.compact(amount)) >= 2 for amount in amounts)


def test_a_hidden_value_under_an_everyday_name_stands_for_no_other(export):
    tokens = ["Zk3Jd9Qm2Xv7Lp4Rt8Wn6Yb1", "Hq5Cs0Fg8Ue3Ai9Ko2Vx7Nz4"]
    mock, _ = export(*[("t", {"token": token}, text_result(token[0])) for token in tokens])
    assert Mock(mock.document).answer("t", {"token": "another"}).rule == "miss"


def test_a_label_answers_the_value_that_it_stands_for():
    salt, folder = b"salt", "Zk3Jd9Qm2Xv7Lp4Rt8Wn6Yb1"
    label = placeholders.label(salt, folder.encode())
    operation = Operation(method=CALL_TOOL, name="t", params={"city": label})
    interaction = Interaction(operation=operation, result=text_result(f"In {label}."))
    source = Source(server=ServerDescription(tools=[TOOL]), interactions=[interaction], salt=salt)
    mock = Mock(mock_from(source).document)
    assert mock.answer("t", {"city": folder}).result == text_result(f"In {folder}.")
    assert mock.answer("t", {"city": "another"}).rule == "miss"


def test_a_number_that_is_no_id_stays_asserted(export):
    tools = [{"name": name, "inputSchema": {}} for name in ("add", "add_items")]
    calls = [("add", {"a": 1}, "3"), ("add", {"a": 3}, "5"), ("add_items", {}, "Added 7 items")]
    _, suite = export(*[(*call, text_result(text)) for *call, text in calls], tools=tools)
    assert [one["expected"] for (one,) in assertions_of(suite)] == ["3", "5", "Added 7 items"]


def test_a_slow_call_gets_time_enough():
    operation = Operation(method=CALL_TOOL, name="t")
    slow = Interaction(operation=operation, result=text_result("done"), duration=12)
    (case,), *_ = cases_from(Source(server=ServerDescription(), interactions=[slow]))
    assert case.to_json()["timeoutMs"] == 36_000
