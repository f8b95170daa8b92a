"""Odd and broken requests, sent straight to the port that answers a replay."""

import contextlib
import socket

import h2.config
import h2.connection
import pytest

from mcpeak_recorder.model import Response
from mcpeak_recorder.proxy.gate import Gate
from mcpeak_recorder.proxy.reply import Reply
from mcpeak_recorder.replay.responder import respond
from mcpeak_recorder.summary import Notes

POST = b"POST / HTTP/1.1\r\n"
CHUNKED = POST + b"Transfer-Encoding: chunked\r\n\r\n"


def requests_read_from(sent):
    notes, requests = Notes(), []

    def answer(request):
        requests.append(request)
        return Reply(Response(200, "OK", [])), 0

    gate = Gate(notes, relays=False)
    gate.open(lambda client: respond(client, answer, notes), None)
    login = f"Proxy-Authorization: Basic {gate.guard.credentials}"
    with contextlib.closing(gate), socket.create_connection(("127.0.0.1", gate.port)) as client:
        client.sendall(f"CONNECT api.test:80 HTTP/1.1\r\n{login}\r\n\r\n".encode() + sent)
        client.shutdown(socket.SHUT_WR)
        while client.recv(4096):
            pass
    assert notes.problems == set()
    return requests


def test_pipelined_requests_with_extensions_trailers_and_stray_blank_lines():
    chunks = b"1;name=value\r\na\r\n01\r\nb\r\n0\r\nX-Sum: 1\r\n\r\n"
    sent = CHUNKED + chunks + b"\r\n" + POST + b"Content-Length: 1\r\n\r\nc\r\n" + POST + b"\r\n"
    assert [request.body for request in requests_read_from(sent)] == [b"ab", b"c", b""]


@pytest.mark.parametrize(
    "sent",
    [
        POST + b"Content-Length: -1\r\n\r\n",
        POST + b"Content-Length: many\r\n\r\n",
        POST + b"Content-Length: " + b"9" * 30 + b"\r\n\r\nshort",
        POST + b"X-Cut: sho",
        CHUNKED + b"-1\r\n\r\n0\r\n\r\n",
        CHUNKED + b"z\r\n",
    ],
)
def test_a_request_that_is_not_whole_uses_up_no_answer(sent):
    assert requests_read_from(sent) == []


def test_an_http2_request_without_a_path():
    peer = h2.connection.H2Connection(h2.config.H2Configuration(validate_outbound_headers=False))
    peer.initiate_connection()
    peer.send_headers(1, [(":method", "CONNECT"), (":authority", "api.test:1")], end_stream=True)
    methods = [request.method for request in requests_read_from(peer.data_to_send())]
    assert methods in (["CONNECT"], [])  # Older releases of h2 refuse it themselves.
