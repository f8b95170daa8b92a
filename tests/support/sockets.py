"""Loopback peers below the level of HTTP: a raw TCP server, a company's proxy, an HTTP/2 API."""

import contextlib
import re
import select
import socket
import socketserver
import ssl
import threading

import h2.config
import h2.connection
import h2.events


class _Server(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def finish_request(self, request, client_address):
        self.connections += 1
        request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with contextlib.suppress(OSError):
            self.talk(self.tls.wrap_socket(request, server_side=True) if self.tls else request)


@contextlib.contextmanager
def serve_tcp(talk, tls=None):
    """Call `talk(socket)` for each connection. Yields an object with `port` and `connections`."""
    with _Server(("127.0.0.1", 0), None) as server:
        server.talk, server.tls, server.connections = talk, tls, 0
        server.port = server.server_address[1]
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def read_head(client, end=b"\r\n\r\n"):
    head = b""
    while not head.endswith(end) and (byte := client.recv(1)):
        head += byte
    return head


def server_context(chain, *protocols):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(chain)
    if protocols:
        context.set_alpn_protocols(protocols)
    return context


@contextlib.contextmanager
def serve_company_proxy(tls=None):
    """A proxy for which every host name is this machine. `heads` holds what it was asked."""

    def talk(client):
        head = read_head(client)
        proxy.heads.append(head.decode())
        port = int(re.search(rb":(\d+)", head)[1])
        with socket.create_connection(("127.0.0.1", port)) as api:
            api.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if head.startswith(b"CONNECT"):
                client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            else:
                api.sendall(head)
            _join(client, api)

    with serve_tcp(talk, tls) as proxy:
        proxy.heads = []
        proxy.url = f"http{'s' * bool(tls)}://127.0.0.1:{proxy.port}"
        yield proxy


def _join(one, other):
    while True:
        for source in select.select([one, other], [], [])[0]:
            if not (data := source.recv(2**16)):
                return
            (other if source is one else one).sendall(data)


def talk_http2(answer):
    """For `serve_tcp`: speak HTTP/2 only, and send `answer(path, body)` in one frame."""

    def talk(client):
        peer = h2.connection.H2Connection(h2.config.H2Configuration(client_side=False))
        peer.initiate_connection()
        paths, bodies = {}, {}
        while data := client.recv(2**16):
            for event in peer.receive_data(data):
                stream = getattr(event, "stream_id", None)
                if isinstance(event, h2.events.RequestReceived):
                    paths[stream], bodies[stream] = dict(event.headers)[b":path"].decode(), b""
                elif isinstance(event, h2.events.DataReceived):
                    bodies[stream] += event.data
                elif isinstance(event, h2.events.StreamEnded):
                    peer.send_headers(stream, [(":status", "200")])
                    peer.send_data(stream, answer(paths[stream], bodies[stream]), end_stream=True)
            client.sendall(peer.data_to_send())

    return talk


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]
