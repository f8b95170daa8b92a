"""Answering HTTP/2 requests on one connection."""

import contextlib
from io import BufferedReader

from h2 import events
from h2.config import H2Configuration
from h2.connection import H2Connection
from h2.errors import ErrorCodes
from h2.exceptions import H2Error

from mcpeak_recorder.model import Headers
from mcpeak_recorder.proxy.bodies import Body
from mcpeak_recorder.proxy.gate import Client
from mcpeak_recorder.proxy.messages import as_bytes, as_text, build_request, request_url
from mcpeak_recorder.replay.reply import Answer, has_body, headers_to_send


def serve_http2(client: Client, incoming: BufferedReader, answer: Answer) -> None:
    streams = _Streams(client.scheme, answer)
    with contextlib.suppress(H2Error):
        while data := incoming.read1(2**16):
            client.socket.sendall(streams.receive(data))


class _Streams:
    def __init__(self, scheme: str, answer: Answer) -> None:
        self._scheme, self._answer = scheme, answer
        self._incoming: dict[int, tuple[Headers, Body]] = {}
        self._outgoing: dict[int, tuple[memoryview, str]] = {}
        self._h2 = H2Connection(H2Configuration(client_side=False, normalize_inbound_headers=False))
        self._h2.initiate_connection()

    def receive(self, data: bytes) -> bytes:
        received = self._h2.receive_data(data)
        for event in received:
            if isinstance(event, events.RequestReceived):
                self._incoming[event.stream_id] = as_text(event.headers), Body()
            elif isinstance(event, events.DataReceived):
                self._incoming[event.stream_id][1].add(event.data)
                self._h2.acknowledge_received_data(event.flow_controlled_length, event.stream_id)
            elif isinstance(event, events.StreamEnded):
                # The client may have cancelled the stream in the same packet.
                with contextlib.suppress(H2Error):
                    self._respond(event.stream_id)
            elif isinstance(event, events.StreamReset):
                self._incoming.pop(event.stream_id, None)
                self._outgoing.pop(event.stream_id, None)
        for stream in list(self._outgoing):
            self._send_what_fits(stream)
        return self._h2.data_to_send()

    def _respond(self, stream: int) -> None:
        fields, body = self._incoming.pop(stream)
        pseudo, headers = dict(fields), [field for field in fields if field[0][0] != ":"]
        method, target = pseudo[":method"], pseudo.get(":path", "")
        url = request_url(self._scheme, pseudo.get(":authority", ""), target, headers)
        response, ending = self._answer(build_request(method, url, headers, body)[0])
        content = b""
        if response:
            sent = headers_to_send(method, response, ending == "complete")
            self._h2.send_headers(stream, as_bytes([(":status", str(response.status)), *sent]))
            content = response.body if has_body(method, response) else b""
        self._outgoing[stream] = memoryview(content), ending

    def _send_what_fits(self, stream: int) -> None:
        rest, ending = self._outgoing.pop(stream)
        while rest:
            room = min(self._h2.local_flow_control_window(stream), self._h2.max_outbound_frame_size)
            if room <= 0:
                self._outgoing[stream] = rest, ending
                return
            self._h2.send_data(stream, bytes(rest[:room]))
            rest = rest[room:]
        if ending == "complete":
            self._h2.end_stream(stream)
        elif ending == "broken":
            self._h2.reset_stream(stream, ErrorCodes.INTERNAL_ERROR)
