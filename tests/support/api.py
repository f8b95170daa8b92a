"""A loopback HTTP or HTTPS API for servers under test to call."""

import datetime
import ipaddress
import json
import ssl
import tempfile
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec


@contextmanager
def serve_api(handler, *, tls=False, hosts=(), port=0):
    """Yield an object with `url`, `port`, `requests`, `connections`, `ca_file` and `stop()`.

    `handler(request)` sees `method`, `path`, `headers`, `body` and `connection`. It returns a dict
    to send as JSON, `(status, header pairs, bytes or an iterator of chunks)`, or None to hang up.
    """
    with tempfile.TemporaryDirectory() as folder, _Server(("127.0.0.1", port), _Handler) as server:
        server.handler, server.requests, server.connections = handler, [], 0
        server.port = server.server_address[1]
        server.url = f"http{'s' * tls}://127.0.0.1:{server.port}"
        if tls:
            server.ca_file, chain = make_certificates(Path(folder), hosts)
            server.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            server.tls.load_cert_chain(chain)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.stop()


def make_certificates(folder, hosts=()):
    """Write a new CA, and a key and certificate that it signed for loopback and `hosts`."""
    ca_key, key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    names = [*map(x509.DNSName, ["localhost", *hosts])]
    names.append(x509.IPAddress(ipaddress.ip_address("127.0.0.1")))
    signs_certificates = x509.KeyUsage(*[False] * 5, True, True, False, False)
    ca = _sign("Test CA", ca_key, ca_key, x509.BasicConstraints(True, None), signs_certificates)
    leaf = _sign("Test API", key, ca_key, x509.SubjectAlternativeName(names))
    secret = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    (folder / "ca.pem").write_bytes(ca)
    (folder / "chain.pem").write_bytes(secret + leaf)
    return folder / "ca.pem", folder / "chain.pem"


def _sign(name, key, ca_key, *extensions):
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    issuer, subject = (x509.Name.from_rfc4514_string(f"CN={n}") for n in ("Test CA", name))
    builder = x509.CertificateBuilder(
        issuer, subject, key.public_key(), x509.random_serial_number(), now - day, now + day
    )
    for extension in (
        *extensions,
        x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
        x509.AuthorityKeyIdentifier.from_issuer_public_key(ca_key.public_key()),
    ):
        builder = builder.add_extension(extension, isinstance(extension, x509.BasicConstraints))
    return builder.sign(ca_key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)


class _Server(ThreadingHTTPServer):
    request_queue_size = 128
    tls = ca_file = None

    def get_request(self):
        connection, address = super().get_request()
        self.connections += 1
        if self.tls:
            connection = self.tls.wrap_socket(connection, True, do_handshake_on_connect=False)
        return connection, address

    def handle_error(self, request, client_address):
        """Clients that hang up or refuse the certificate are part of the tests."""

    def stop(self):
        self.shutdown()
        self.socket.close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def __getattr__(self, name):
        if name.startswith("do_"):
            return self.answer
        raise AttributeError(name)

    def answer(self):
        request = SimpleNamespace(
            method=self.command,
            path=self.path,
            headers=self.headers,
            body=self.read_body(),
            connection=self.connection,
        )
        self.server.requests.append(request)
        reply = self.server.handler(request)
        if reply is None:
            self.close_connection = True
        elif isinstance(reply, dict):
            body = json.dumps(reply, ensure_ascii=False).encode()
            self.reply(200, [("Content-Type", "application/json")], body)
        else:
            self.reply(*reply)

    def read_body(self):
        if "chunked" not in self.headers.get("Transfer-Encoding", ""):
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(chunks)

    def reply(self, status, headers, body):
        whole = isinstance(body, bytes)
        framing = ("Content-Length", len(body)) if whole else ("Transfer-Encoding", "chunked")
        self.send_response_only(status)
        for name, value in [*headers, framing]:
            self.send_header(name, value)
        self.end_headers()
        if whole:
            self.wfile.write(b"" if self.command == "HEAD" else body)
            return
        for chunk in body:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
            self.wfile.flush()
        self.wfile.write(b"0\r\n\r\n")
