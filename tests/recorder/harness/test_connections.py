"""Trust, company proxies, the proxy's own lock, and traffic that is not recorded."""

import base64
import os
import ssl

import pytest

from tests.support.api import make_certificates, serve_api
from tests.support.sockets import serve_company_proxy, serve_tcp, server_context


def test_an_untrusted_api_is_refused_until_its_authority_is_named(project):
    with serve_api(lambda _: {}, tls=True) as api:
        project.sends(api.url)
        refused = project.record()
        assert "raised" in refused.answers[0] and api.requests == []
        assert "is not trusted" in refused.output and "ca_file" in refused.output
        assert project.exchanges()[0].failure == "certificate not trusted"
        (project.folder / "mcpeak.toml").write_text("[upstream]\nca_file = 'company.pem'")
        (project.folder / "company.pem").write_text("not a certificate")
        assert "holds no certificate" in project.record("--force", status=2).output
        saved_on_windows = api.ca_file.read_text().replace("\n", "\r\n").encode("utf-16")
        (project.folder / "company.pem").write_bytes(saved_on_windows)
        assert project.record("--force").answers == [[200, "{}"]]


def test_an_authority_in_ssl_cert_dir_is_trusted(project):
    with serve_api(lambda _: {}, tls=True) as api:
        project.sends(api.url)
        folders = os.pathsep.join(["missing", str(api.ca_file.parent)])
        assert project.record(env={"SSL_CERT_DIR": folders}).answers == [[200, "{}"]]


def test_an_anchor_need_not_be_a_root(project):
    """The API's own certificate stands here for an intermediate authority's."""
    with serve_api(lambda _: {}, tls=True) as api:
        project.sends(api.url)
        anchor = api.ca_file.with_name("chain.pem")
        assert project.record(env={"SSL_CERT_FILE": anchor}).answers == [[200, "{}"]]


def test_a_certificate_for_another_name_is_refused(project):
    with serve_api(lambda _: {}, tls=True) as api, serve_company_proxy() as proxy:
        project.env = {"SSL_CERT_FILE": api.ca_file, "HTTPS_PROXY": proxy.url}
        project.sends(f"https://other.example.test:{api.port}")
        assert "Hostname mismatch" in project.record().output and api.requests == []


@pytest.mark.full
def test_a_client_certificate(project):
    client_authority, _ = make_certificates(project.folder)
    with serve_api(lambda _: {}, tls=True) as api:
        api.tls.verify_mode = ssl.CERT_REQUIRED
        api.tls.load_verify_locations(client_authority)
        project.env = {"SSL_CERT_FILE": api.ca_file}
        project.sends(api.url)
        assert "raised" in project.record().answers[0]
        settings = project.folder / "mcpeak.toml"
        settings.write_text("[upstream]\nclient_certificate = 'ca.pem'")
        assert "unencrypted key" in project.record("--force", status=2).output
        settings.write_text("[upstream]\nclient_certificate = 'chain.pem'")
        assert project.record("--force").answers == [[200, "{}"]]


@pytest.mark.parametrize("proxy_has_tls", [False, pytest.param(True, marks=pytest.mark.full)])
def test_a_company_proxy_with_a_password(project, proxy_has_tls):
    with (
        serve_api(lambda _: {}) as plain,
        serve_api(lambda _: {}, tls=True, hosts=["api.example.test"]) as secure,
    ):
        chain = secure.ca_file.with_name("chain.pem")
        with serve_company_proxy(server_context(chain) if proxy_has_tls else None) as proxy:
            address = proxy.url.replace("//", "//ann:p%40ss-7731@")
            project.env = {"SSL_CERT_FILE": secure.ca_file, "ALL_PROXY": address}
            urls = [api.url.replace("127.0.0.1", "api.example.test") for api in (plain, secure)]
            project.sends(*urls, plain.url)
            assert project.round_trip(proxy).answers == [[200, "{}"]] * 3
    login = base64.b64encode(b"ann:p@ss-7731")
    assert [head.split(" HTTP")[0] for head in proxy.heads] == [
        f"GET {urls[0]}/",
        f"CONNECT api.example.test:{secure.port}",
    ]
    assert all(login.decode() in head for head in proxy.heads)
    assert login not in project.stored_bytes()
    assert "Proxy-Authorization" not in secure.requests[0].headers


@pytest.mark.full
def test_no_proxy_does_not_let_a_call_escape(project):
    with serve_api(lambda _: {}) as api:
        project.env = {"NO_PROXY": "*", "no_proxy": "*"}
        project.python("""
            import subprocess
            def curl(url): return subprocess.check_output(["curl", "-s", url], text=True)
        """)
        project.calls(("curl", {"url": api.url}))
        assert project.round_trip(api).answers == ["{}"]


def test_a_client_that_refuses_our_certificate_is_named(project):
    project.python("""
        def pinned(url, ca): return os.spawnlp(os.P_WAIT, "curl", "curl", "--cacert", ca, url)
    """)
    with serve_api(lambda _: {}, tls=True) as api:
        project.calls(("pinned", {"url": api.url, "ca": str(api.ca_file)}))
        for done in (project.record(), project.replay()):
            assert f"refused MCPeak's certificate for 127.0.0.1:{api.port}" in done.output


def test_launchers_pass_unrecorded(project):
    with serve_api(lambda _: {}) as registry:
        agents = ("npm/11.1.0 node/v20.20.2", "uv/0.14.0")
        project.calls(
            *[("send", {"url": registry.url, "headers": {"User-Agent": a}}) for a in agents]
        )
        assert project.record().answers == [[200, "{}"]] * 2
    assert project.exchanges() == []
    project.replay()


def test_a_websocket_passes_and_is_named(project):
    project.python("""
        def chat(port):
            connection = http.client.HTTPConnection("127.0.0.1", port)
            upgrade = {"Connection": "Upgrade", "Upgrade": "websocket"}
            connection.request("GET", "/", headers=upgrade)
            stream = connection.sock.makefile("rb")
            while stream.readline().strip(): pass
            connection.sock.sendall(b"\\x81\\x02hi")
            return stream.read(4).hex()
    """)

    def talk(client):
        client.recv(4096)
        client.sendall(
            b"HTTP/1.1 101 Switching\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n"
        )
        client.sendall(client.recv(4096).upper())

    with serve_tcp(talk) as api:
        project.calls(("chat", {"port": api.port}))
        recorded = project.record()
    assert recorded.answers == [b"\x81\x02HI".hex()]
    assert f"WebSockets passed through, unrecorded, and will not replay: 127.0.0.1:{api.port}" in (
        recorded.output
    )


DATABASE_CLIENT = """
import { once } from "node:events";
import { readFileSync } from "node:fs";
import net from "node:net";
import tls from "node:tls";

export async function query({ port, say, ca }) {
  const host = "127.0.0.1";
  const socket = ca ? tls.connect({ host, port, ca: readFileSync(ca) }) : net.connect(port, host);
  if (say) socket.write(say);
  const [data] = await Promise.race([once(socket, "data"), once(socket, "close")]);
  const issuer = ca && socket.getPeerCertificate()?.issuer?.CN;
  socket.destroy();
  return [String(data), issuer ?? null];
}
"""


def test_a_python_servers_own_connections_are_named(project):
    project.python("""
        import socket
        def query(port): return socket.create_connection(("127.0.0.1", port)).recv(99).decode()
    """)
    with serve_tcp(lambda client: client.sendall(b"220 ready")) as database:
        project.calls(("query", {"port": database.port}))
        recorded = project.record()
        assert recorded.answers == ["220 ready"]
        assert f"unrecorded: 127.0.0.1:{database.port}." in recorded.output
        assert f"127.0.0.1:{database.port}." in project.replay().output


@pytest.mark.node
def test_connections_that_are_not_http_pass_untouched(project):
    def shout(client):
        client.sendall(client.recv(99).upper())

    ca_file, chain = make_certificates(project.folder)
    project.node(DATABASE_CLIENT)
    with (
        serve_tcp(shout) as plain,
        serve_tcp(shout, server_context(chain)) as secure,
        serve_tcp(lambda client: client.sendall(b"220 ready")) as greeter,
    ):
        client_first = [
            ("query", {"port": plain.port, "say": "GET key\r\n"}),
            ("query", {"port": secure.port, "say": "ping", "ca": str(ca_file)}),
        ]
        project.calls(*client_first, ("query", {"port": greeter.port}))
        recorded = project.record()
        assert recorded.answers == [["GET KEY\r\n", None], ["PING", "Test CA"], ["220 ready", None]]
        assert all(f"127.0.0.1:{peer.port}" in recorded.output for peer in (plain, secure, greeter))
        assert project.replay("--allow-network").answers == recorded.answers
        project.calls(*client_first)
        assert "not HTTP were stopped" in project.replay().output
        assert (plain.connections, secure.connections) == (2, 2)


@pytest.mark.node
@pytest.mark.full
def test_a_node_servers_own_lookup_still_decides(project):
    project.node("""
        import https from "node:https";
        export const get = ({ url, allow }) => new Promise((resolve, reject) => {
          const lookup = (name, options, done) =>
            allow ? done(null, [{ address: "127.0.0.1", family: 4 }]) : done(new Error("private"));
          https.get(url, { lookup, agent: false }, r => resolve(r.statusCode)).on("error", reject);
        });
    """)
    with serve_api(lambda _: {}, tls=True, hosts=["api.example.test"]) as api:
        project.env = {"SSL_CERT_FILE": api.ca_file}
        url = f"https://api.example.test:{api.port}"
        project.calls(("get", {"url": url, "allow": True}), ("get", {"url": url, "allow": False}))
        assert project.round_trip(api).answers == [200, {"raised": "Error", "message": "private"}]
    assert [exchange.request.url for exchange in project.exchanges()] == [f"{url}/"]


def test_the_proxy_is_closed_to_strangers(project):
    """A stranger is another user where the test may be one, and else another loopback address."""
    project.python("""
        def knock(url, password):
            port, credentials, _ = os.environ["MCPEAK_PROXY"].split(" ", 2)
            user = os.geteuid()
            os.seteuid(user or 65534)
            stranger = socket.socket()
            os.seteuid(user)
            stranger.bind(("127.0.0.2" if user else "127.0.0.1", 0))
            stranger.connect(("127.0.0.1", int(port)))
            login = f"Proxy-Authorization: Basic {password or credentials}"
            stranger.sendall(f"GET {url}/ HTTP/1.1\\r\\n{login}\\r\\n\\r\\n".encode())
            return stranger.recv(12).decode()
    """)
    with serve_api(lambda _: {}) as api:
        project.calls(*[("knock", {"url": api.url, "password": word}) for word in ("wrong", "")])
        assert project.record().answers == ["HTTP/1.1 407", "HTTP/1.1 200"]
        assert len(api.requests) == 1


def test_a_request_for_the_proxy_itself_is_refused_and_not_recorded(project):
    project.python("""
        def ask():
            port = int(os.environ["MCPEAK_PROXY"].split()[0])
            statuses = []
            for line in ("GET /mcp", f"GET http://localhost:{port}/", f"CONNECT 127.0.0.1:{port}"):
                with socket.create_connection(("127.0.0.1", port)) as proxy:
                    head = f"{line} HTTP/1.1\\r\\nHost: localhost:{port}\\r\\n\\r\\n"
                    proxy.sendall(head.encode())
                    statuses.append(proxy.recv(12).decode()[-3:])
            return statuses
    """)
    project.calls(("ask", {}))
    assert project.record().answers == [["400"] * 3] and project.exchanges() == []
