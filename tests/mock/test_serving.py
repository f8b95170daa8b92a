"""What a client sees of state, faults and revisions, through the real command."""

import json

import httpx
import pytest

from mcpeak import create_mock_server
from tests.support.mocks import (
    EVERY_FEATURE,
    call,
    definition,
    http_mock,
    modern,
    notification,
    receive,
    request,
    running,
    save,
    send,
    text_of,
)

COUNTING = {"sequence": [{"result": "one"}, {"result": "two"}]}


def post(url, message, **headers):
    return httpx.post(url, json=message, headers=headers, verify=False, trust_env=False)


def ask(mock, message):
    send(mock, message)
    return receive(mock)


def test_calls_sent_together_move_the_state_in_order_and_listing_moves_nothing(tmp_path):
    steps = [{"result": str(number)} for number in range(50)]
    with running("mcpeak-mock", save(tmp_path, definition({"sequence": steps}))) as mock:
        ask(mock, request("tools/list"))
        send(mock, *(call(number, a=1, b=1) for number in range(50)))
        assert [text_of(receive(mock)["result"]) for _ in steps] == [s["result"] for s in steps]


def test_a_post_resets_the_state_over_http(tmp_path):
    with http_mock(save(tmp_path, definition(COUNTING))) as url:
        for _ in range(2):
            texts = [text_of(post(url, call(a=1, b=1)).json()["result"]) for _ in range(3)]
            assert texts == ["one", "two", "two"]
            reset = url.replace("/mcp", "/reset")
            assert post(reset, None, Origin="https://other.test").status_code == 403
            assert post(reset, None).status_code == 204


def test_a_reload_starts_again_and_can_add_the_first_resource(tmp_path):
    with running("mcpeak-mock", save(tmp_path, definition(COUNTING)), "--watch") as mock:
        assert "resources" in ask(mock, request("initialize"))["result"]["capabilities"]
        send(mock, notification("initialized"))
        assert text_of(ask(mock, call(a=1, b=1))["result"]) == "one"
        save(tmp_path, definition(COUNTING) | {"resources": EVERY_FEATURE["resources"]})
        assert "back in its start state" in mock.stderr.readline()
        assert [receive(mock)["method"].split("/")[1] for _ in range(2)] == ["tools", "resources"]
        assert text_of(ask(mock, call(a=1, b=1))["result"]) == "one"
        assert len(ask(mock, request("resources/list"))["result"]["resources"]) == 1


def test_each_fault_on_stdio(tmp_path):
    steps = [{"fault": fault} for fault in ("hang", "malformed", "exit")]
    with running("mcpeak-mock", save(tmp_path, definition({"sequence": steps}))) as mock:
        send(mock, call(1, a=1, b=1))
        assert ask(mock, request("ping", 2))["id"] == 2
        send(mock, call(3, a=1, b=1), call(4, a=1, b=1))
        with pytest.raises(ValueError, match="Expecting"):
            receive(mock)
        assert mock.wait() == 1


def test_exit_ends_the_command_over_http_but_never_a_test_process(tmp_path):
    document = definition({"fault": "exit"})
    with running("mcpeak-mock", save(tmp_path, document), "--http") as mock:
        with pytest.raises(httpx.TransportError):
            post(mock.stdout.readline().strip(), call(a=1, b=1))
        assert mock.wait() == 1
    with create_mock_server(document) as mock, pytest.raises(httpx.TransportError):
        post(mock.url, call(a=1, b=1))


def test_tools_alone_offer_nothing_else(tmp_path):
    with running("mcpeak-mock", save(tmp_path, definition())) as mock:
        assert list(ask(mock, request("initialize"))["result"]["capabilities"]) == ["tools"]
        assert ask(mock, request("resources/list"))["error"]["code"] == -32601


def test_a_missing_resource_gets_the_code_of_its_era(tmp_path):
    read = request("resources/read", uri="docs://guid")
    with running("mcpeak-mock", save(tmp_path, EVERY_FEATURE)) as mock:
        errors = [ask(mock, message)["error"] for message in (read, modern(read))]
    assert [error["code"] for error in errors] == [-32002, -32602]
    assert 'Did you mean "docs://guide"' in errors[0]["message"]


@pytest.mark.parametrize("capabilities", [{}, {"elicitation": {"url": {}}}])
def test_a_client_is_never_asked_what_it_cannot_answer(tmp_path, capabilities):
    with running("mcpeak-mock", save(tmp_path, EVERY_FEATURE)) as mock:
        ask(mock, request("initialize", capabilities=capabilities))
        assert "elicitation" in ask(mock, request("tools/call", name="close"))["error"]["message"]
        assert text_of(ask(mock, request("tools/call", name="get"))["result"]) == "open"


@pytest.mark.parametrize(
    ("version", "kinds"),
    [
        ("2024-11-05", ["text", "text"]),
        ("2025-03-26", ["audio", "text"]),
        ("2025-06-18", ["audio", "resource_link"]),
    ],
)
def test_a_block_that_a_revision_lacks_goes_as_text(version, kinds):
    sound = {"type": "audio", "mimeType": "audio/wav", "data": "aGk="}
    link = {"type": "resource_link", "uri": "docs://guide", "name": "guide"}
    with create_mock_server(definition({"content": [sound, link]})) as mock:
        answer = post(mock.url, call(a=1, b=1), **{"MCP-Protocol-Version": version}).json()
    assert [block["type"] for block in answer["result"]["content"]] == kinds
    assert "docs://guide" in json.dumps(answer)
