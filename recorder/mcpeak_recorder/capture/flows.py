"""Each of the engine's flows is passed on as it comes, and a copy becomes an exchange."""

import threading
import time
from typing import NamedTuple

from mitmproxy import connection, http

from mcpeak_recorder.capture.upstream import Destination, Upstream
from mcpeak_recorder.model import Exchange, Request, Response, State
from mcpeak_recorder.proxy.bodies import TOO_LARGE, BodyBuffer
from mcpeak_recorder.proxy.messages import (
    PROXY_HEADERS,
    Address,
    as_text,
    build_request,
    is_launcher,
    request_url,
)
from mcpeak_recorder.responders import Decision, Responders
from mcpeak_recorder.summary import Notes
from mcpeak_recorder.transcript import Transcript


class _Copy(NamedTuple):
    id: int
    decision: Decision
    request: Request
    request_not_kept: str
    body: BodyBuffer


class Flows:
    def __init__(
        self, responders: Responders, transcript: Transcript, upstream: Upstream, notes: Notes
    ) -> None:
        self._responders, self._transcript = responders, transcript
        self._upstream, self._notes = upstream, notes
        self._open: dict[http.HTTPFlow, _Copy] = {}
        self.finishing = threading.Lock()
        """Held from when the server gets the end of an answer until the transcript has it too."""

    def prepare(self, flow: http.HTTPFlow) -> Decision | None:
        headers = flow.request.headers
        # Java offers this upgrade, which the engine cannot follow.
        offer = ("upgrade", "connection", "http2-settings") if "http2-settings" in headers else ()
        for name in (*PROXY_HEADERS, *offer):
            headers.pop(name, None)
        if headers.get("content-type", "").startswith("application/grpc"):
            flow.request.stream = True
        self._route(flow.request)
        return self.begin(flow) if flow.request.stream else None

    def begin(self, flow: http.HTTPFlow) -> Decision | None:
        """When the request is whole, or at the first sign that it is being streamed."""
        if flow.metadata.get("begun"):
            return None
        flow.metadata["begun"] = True
        return self._start(flow)

    def tee(self, flow: http.HTTPFlow) -> None:
        assert flow.response
        self.begin(flow)
        if copy := self._open.get(flow):
            flow.response.stream = lambda chunk: [copy.body.add(chunk)] if chunk else []
        else:
            flow.response.stream = True

    def finish(self, flow: http.HTTPFlow, state: State, failure: str = "") -> None:
        if not (copy := self._open.pop(flow, None)):
            return
        response, not_kept = None, ""
        if answer := flow.response:
            headers = as_text(answer.headers.fields)
            body, not_kept = copy.body.decode(headers)
            response = Response(answer.status_code, answer.reason, headers, body)
        exchange = Exchange(
            copy.request,
            response,
            state,
            failure,
            started_at=flow.request.timestamp_start,
            duration=time.time() - flow.request.timestamp_start,
            address=(flow.server_conn.peername or ("",))[0],
            request_not_kept=copy.request_not_kept,
            response_not_kept=not_kept,
            http_version=flow.request.http_version,
            id=copy.id,
            link_uncertain=copy.decision.link_uncertain,
        )
        self._transcript.end_http_call(copy.decision.cause, exchange)
        if reason := copy.request_not_kept or not_kept:
            self._notes.not_kept.add(f"{Address(flow.request.host, flow.request.port)} ({reason})")

    def fail(self, flow: http.HTTPFlow, failure: str) -> None:
        if flow.request.stream:
            self.begin(flow)
        self.finish(flow, "failed" if failure and not flow.response else "unfinished", failure)
        _break_off(flow)

    def abandon(self, client: connection.Connection | None = None, failure: str = "") -> None:
        """Keep what has arrived of the calls still open: one client's, or all."""
        for flow in [flow for flow in self._open if client in (None, flow.client_conn)]:
            self.fail(flow, failure)

    def _start(self, flow: http.HTTPFlow) -> Decision | None:
        sent = flow.request
        headers, address = as_text(sent.headers.fields), Address(sent.host, sent.port)
        if is_launcher(headers):
            return None
        method, target = sent.data.method.decode("latin-1"), sent.data.path.decode("latin-1")
        url = request_url(sent.scheme, sent.authority or str(address), target, headers)
        body = BodyBuffer()
        body.add(sent.raw_content or b"")
        request, not_kept = build_request(method, url, headers, body)
        if sent.stream:
            not_kept = f"streamed, or {TOO_LARGE}"
        if sent.headers.get("upgrade", "").lower() == "websocket":
            self._notes.websockets.add(str(address))
            return None
        decision = self._responders.decide(request, is_whole=not sent.stream)
        if not decision.reply:
            id = self._transcript.begin_http_call(decision.cause, request)
            self._open[flow] = _Copy(id, decision, request, not_kept, BodyBuffer())
        return decision

    def _route(self, sent: http.Request) -> None:
        """Plain HTTP goes to the user's proxy as a request for an absolute URL."""
        address = Address(sent.host, sent.port)
        plain = sent.scheme == "http" and not sent.is_http2
        if plain and (proxy := self._upstream.proxy_for(Destination(address, address.host))):
            sent.authority = str(address).removesuffix(":80")
            if proxy.authorization:
                sent.headers["Proxy-Authorization"] = proxy.authorization


def _break_off(flow: http.HTTPFlow) -> None:
    """Otherwise the server would get mitmproxy's 502 page instead of a broken connection."""
    if flow.killable:
        flow.kill()  # type: ignore[no-untyped-call]
