"""Every operation and every question, against the official SDK, in both eras."""

import pytest

from mcpeak.model.target import Target
from mcpeak.protocol.client.answers import Answers
from mcpeak.protocol.client.client import connect
from mcpeak.protocol.revisions import RpcError
from mcpeak_recorder.model import Operation
from tests.support.suites import BOOKING


@pytest.fixture(scope="module", params=["legacy", "modern"])
def client(request):
    with connect(Target.of(BOOKING), era=request.param) as shared:
        yield shared


def call(client, tool, answers=None):
    outcome = client.perform(Operation(method="tools/call", name=tool), answers)
    assert outcome.error is None
    return outcome.result["content"][0]["text"], outcome.exchanges


def test_describes_all_that_the_server_offers(client):
    described = client.describe()
    assert (described.info["name"], described.instructions) == ("booking", "Book before noon.")
    assert described.tools[0]["name"] == "book"
    assert [one["uri"] for one in described.resources] == ["trains://timetable"]
    assert [one["name"] for one in described.resource_templates] == ["station"]
    assert [one["name"] for one in described.prompts] == ["greet"]


def test_reads_gets_and_completes(client):
    read = Operation(method="resources/read", name="trains://stations/Bern")
    assert client.perform(read).result["contents"][0]["text"] == "Station Bern"
    get = Operation(method="prompts/get", name="greet", params={"name": "Ada"})
    assert client.perform(get).result["messages"][0]["content"]["text"] == "Greet Ada"
    ref, argument = {"type": "ref/prompt", "name": "greet"}, {"name": "name", "value": "A"}
    complete = Operation(method="completion/complete", params={"ref": ref, "argument": argument})
    assert client.perform(complete).result["completion"]["values"] == ["Ada"]


def test_a_json_rpc_error_is_the_outcome(client):
    outcome = client.perform(Operation(method="resources/read", name="trains://nowhere"))
    assert outcome.result is None
    assert isinstance(outcome.error, RpcError)


def test_elicitations_get_the_answers_in_order_and_are_then_declined(client):
    of_case = Answers({"elicitation": [{"action": "accept"}]})
    first = {"action": "accept", "content": {"row": 1, "side": "aisle"}}
    answers = Answers({"elicitation": [first]}, then=of_case)
    text, (exchange,) = call(client, "book", answers)
    assert (text, exchange.params["message"]) == ("Booked 1 aisle", "Which seat?")
    assert call(client, "book", answers)[1][0].result["content"] == {"side": "window"}
    assert call(client, "book", of_case)[1][0].result == {"action": "decline"}


def test_answers_sampling_and_roots(client):
    message = {"content": {"type": "text", "text": "Go far"}}
    assert call(client, "slogan", Answers({"sampling": [message]}))[0] == "Go far"
    for uri in ("file:///a", "file:///b"):
        assert call(client, "folders", Answers({"roots": [{"uri": uri}]}))[0] == uri


def test_sampling_without_an_answer_is_refused(client):
    outcome = client.perform(Operation(method="tools/call", name="slogan"))
    assert outcome.error or outcome.result["isError"]
    (exchange,) = outcome.exchanges
    assert (exchange.method, exchange.result) == ("sampling/createMessage", None)


def test_progress_and_logs_are_exchanges(client):
    _, (progress, logged) = call(client, "pack")
    assert progress.params == {"progress": 1, "total": 2}
    assert (logged.method, logged.params["data"]) == ("notifications/message", "Half full")
