"""Answering HTTP/2 requests on one connection."""

import contextlib
import logging
import threading
from io import BufferedReader

from h2 import events
from h2.config import H2Configuration
from h2.connection import H2Connection
from h2.errors import ErrorCodes
from h2.exceptions import H2Error

from mcpeak_recorder.model import Headers
from mcpeak_recorder.proxy.bodies import BodyBuffer
from mcpeak_recorder.proxy.gate import Client
from mcpeak_recorder.proxy.messages import as_bytes, as_text, build_request, request_url
from mcpeak_recorder.proxy.reply import Answer, Reply, has_body, headers_to_send

_log = logging.getLogger(__name__)


def serve_http2(client: Client, incoming: BufferedReader, answer: Answer) -> None:
    streams = _Streams(client, answer)
    try:
        while data := incoming.read1(2**16):
            streams.receive(data)
    except H2Error as error:
        _log.debug("An HTTP/2 connection ended: %r", error)


class _Streams:
    def __init__(self, client: Client, answer: Answer) -> None:
        self._client, self._answer = client, answer
        self._lock = threading.Lock()
        self._incoming: dict[int, tuple[Headers, BodyBuffer]] = {}
        self._outgoing: dict[int, tuple[memoryview, str]] = {}
        self._h2 = H2Connection(H2Configuration(client_side=False, normalize_inbound_headers=False))
        self._h2.initiate_connection()

    def receive(self, data: bytes) -> None:
        with self._lock:
            for event in self._h2.receive_data(data):
                self._handle(event)
            self._flush()

    def _handle(self, event: events.Event) -> None:
        if isinstance(event, events.RequestReceived):
            self._incoming[event.stream_id] = as_text(event.headers), BodyBuffer()
        elif isinstance(event, events.DataReceived):
            self._incoming[event.stream_id][1].add(event.data)
            self._h2.acknowledge_received_data(event.flow_controlled_length, event.stream_id)
        elif isinstance(event, events.StreamEnded):
            self._respond(event.stream_id)
        elif isinstance(event, events.StreamReset):
            self._incoming.pop(event.stream_id, None)
            self._outgoing.pop(event.stream_id, None)

    def _respond(self, stream: int) -> None:
        fields, body = self._incoming.pop(stream)
        pseudo, headers = dict(fields), [field for field in fields if field[0][0] != ":"]
        method, target = pseudo[":method"], pseudo.get(":path", "")
        url = request_url(self._client.scheme, pseudo.get(":authority", ""), target, headers)
        reply, delay = self._answer(build_request(method, url, headers, body)[0])
        if delay:
            timer = threading.Timer(delay, self._reply_late, (stream, method, reply))
            timer.daemon = True
            timer.start()
        else:
            self._begin_reply(stream, method, reply)

    def _reply_late(self, stream: int, method: str, reply: Reply) -> None:
        # The client may have left meanwhile.
        with self._lock, contextlib.suppress(OSError, H2Error):
            self._begin_reply(stream, method, reply)
            self._flush()

    def _begin_reply(self, stream: int, method: str, reply: Reply) -> None:
        response, content = reply.response, b""
        if stream not in self._h2.streams or self._h2.streams[stream].closed:
            return  # The client has cancelled it.
        if response:
            sent = headers_to_send(method, response, reply.ending == "complete")
            self._h2.send_headers(stream, as_bytes([(":status", str(response.status)), *sent]))
            content = response.body if has_body(method, response) else b""
        self._outgoing[stream] = memoryview(content), reply.ending

    def _flush(self) -> None:
        for stream in list(self._outgoing):
            self._send_what_fits(stream)
        self._client.socket.sendall(self._h2.data_to_send())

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
