"""Every client is recorded and replayed: HTTP and HTTPS, to loopback and to a named host."""

import shutil
import subprocess
from pathlib import Path

import pytest

from tests.recorder.harness.test_replay import CAN_ISOLATE
from tests.support.api import make_certificates, serve_api
from tests.support.backends import Backend, prometheus_server
from tests.support.scripted import SERVERS
from tests.support.sockets import serve_company_proxy, serve_tcp, server_context, talk_http2
from tests.support.tools import conda_packages, npm_packages

NAMED = "api.example.test"
EVERY_HOST = ("127.0.0.1", "localhost", NAMED)
NODE_LIBRARIES = ("axios@1.23.0", "got@14.6.5", "node-fetch@3.3.2", "undici@6.29.2")
NODE_VERSIONS = [None, *(pytest.param(version, marks=pytest.mark.full) for version in (20, 24))]


def echo(request):
    return 200, [], b"%s %s" % (request.path.rpartition("=")[2].encode(), request.body)


def check(project, clients, plain_port, tls_port, ca_file, hosts):
    origins = [f"http://{host}:{plain_port}" for host in hosts if plain_port]
    origins += [f"https://{host}:{tls_port}" for host in hosts]
    cases = [(tool, options, origin) for tool, options in clients for origin in origins]
    project.calls(
        *[
            (tool, options | {"url": f"{origin}/echo?n={number}"})
            for number, (tool, options, origin) in enumerate(cases)
        ]
    )
    with serve_company_proxy() as proxy:
        project.env = {"SSL_CERT_FILE": ca_file, "HTTP_PROXY": proxy.url, "HTTPS_PROXY": proxy.url}
        answers = project.round_trip(proxy).answers
    wrong = [
        pair for n, pair in enumerate(zip(cases, answers, strict=True)) if pair[1] != f"{n} hello"
    ]
    assert wrong == []
    stored = [(e.request.url.split("/redacted")[0], e.request.body) for e in project.exchanges()]
    assert stored == [(origin, b"hello") for _, _, origin in cases]


def check_http1(project, *clients, hosts=EVERY_HOST):
    with serve_api(echo) as plain, serve_api(echo, tls=True, hosts=[NAMED]) as secure:
        check(project, clients, plain.port, secure.port, secure.ca_file, hosts)


def check_http2(project, *clients, cleartext=False):
    talk = talk_http2(lambda path, body: b"%s %s" % (path.rpartition("=")[2].encode(), body))
    ca_file, chain = make_certificates(project.folder, [NAMED])
    with serve_tcp(talk) as plain, serve_tcp(talk, server_context(chain, "h2")) as secure:
        check(project, clients, cleartext and plain.port, secure.port, ca_file, EVERY_HOST)
    assert {exchange.http_version for exchange in project.exchanges()} == {"HTTP/2.0"}


@pytest.fixture
def python(project):
    project.command[-1] = SERVERS / "python_clients.py"
    return project


@pytest.fixture(params=NODE_VERSIONS)
def node(project, request):
    program = (
        conda_packages(f"nodejs={request.param}") / "bin" / "node" if request.param else "node"
    )
    project.node((SERVERS / "node_clients.mjs").read_text(), program)
    (project.folder / "node_modules").symlink_to(npm_packages(*NODE_LIBRARIES) / "node_modules")
    return project


def test_python_clients(python):
    plain = ("urllib_", "http_client", "urllib3", "requests", "httpx", "async_httpx", "aiohttp")
    check_http1(
        python,
        *[(tool, {}) for tool in plain],
        ("requests", {"trust_env": False}),
        ("httpx", {"trust_env": False}),
        ("httpx", {"own_transport": True}),
        ("httpx", {"http2": True}),
        ("program", {"command": ["curl", "-sS", "-d", "hello"]}),
    )


@pytest.mark.full
def test_httpx2(python):
    library = {"module": "httpx2"}
    check_http1(
        python,
        ("httpx", library),
        ("httpx", library | {"trust_env": False}),
        ("async_httpx", library),
    )


def test_python_over_http2(python):
    check_http2(python, ("httpx", {"http2": True}))


@pytest.mark.node
def test_node_clients(node):
    tools = "globalFetch nodeHttp customAgent ownAuthority axios got nodeFetch undici"
    children = ["curlChild", "curlChildSync"]
    check_http1(node, *[(tool, {}) for tool in tools.split() + children])


@pytest.mark.node
def test_node_over_http2(node):
    check_http2(node, ("nodeHttp2", {}), cleartext=True)


def compile_java(folder):
    """Gives the JDK's `java` and `keytool`."""
    javac = shutil.which("javac") or conda_packages("openjdk=17") / "bin" / "javac"
    subprocess.run([javac, "-d", folder, SERVERS / "Post.java"], check=True)
    return [str(Path(javac).resolve().with_name(name)) for name in ("java", "keytool")]


@pytest.mark.full
@pytest.mark.parametrize("kind", ["JKS", "PKCS12"])
def test_java_with_a_trust_store_of_its_own(python, kind):
    java, keytool = compile_java(python.folder)
    with serve_api(echo, tls=True) as api:
        store = ["-keystore", "own", "-storetype", kind, "-storepass", "orchard"]
        adding = [keytool, "-importcert", "-noprompt", "-file", api.ca_file, *store]
        subprocess.run(adding, cwd=python.folder, check=True)
        options = ["-Djavax.net.ssl.trustStore=own", "-Djavax.net.ssl.trustStorePassword=orchard"]
        python.command += options
        command = [java, *options, "Post", "HttpClient"]
        python.calls(("program", {"command": command, "url": f"{api.url}/?n=1"}))
        assert python.round_trip(api).answers == ["1 hello"]


@pytest.mark.full
def test_java(python):
    java, _ = compile_java(python.folder)
    kinds = ("HttpClient", "HttpURLConnection")
    check_http1(python, *[("program", {"command": [java, "Post", kind]}) for kind in kinds])


@pytest.mark.full
def test_go_for_named_hosts(python):
    go = conda_packages("go-nocgo=1.26") / "bin" / "go"
    subprocess.run([go, "build", "-o", python.folder / "post", SERVERS / "post.go"], check=True)
    check_http1(python, ("program", {"command": ["./post"]}), hosts=[NAMED])


def test_the_servers_own_sitecustomize_still_runs(project):
    (project.folder / "own").mkdir()
    (project.folder / "own" / "sitecustomize.py").write_text("MARK = 'ran'")
    project.python("def mark(): return __import__('sitecustomize').MARK")
    project.calls(("mark", {}))
    assert project.record("--env", "PYTHONPATH", env={"PYTHONPATH": "own"}).answers == ["ran"]


@pytest.mark.full
def test_a_go_server_that_calls_loopback_is_told_the_cause_and_the_fix(project):
    answer = {"status": "success", "data": {"resultType": "vector", "result": []}}
    with serve_api(lambda _: answer) as api:
        server = prometheus_server(Backend(api.port), "go")
        project.command, project.env = server.command, {"PROMETHEUS_URL": api.url}
        project.calls(("query", {"promql": "up"}))
        fix = f"http://api.localhost:{api.port}"
        assert fix in project.record(*server.flags()).output
        replayed = project.replay(*server.flags(), status=1 if CAN_ISOLATE else 0).output
        assert "written in Go" in replayed and "--allow-network" not in replayed
        project.env = {"PROMETHEUS_URL": fix}
        assert "Recorded 1 HTTP call" in project.record("--force", *server.flags()).output
    assert "written in Go" not in project.replay(*server.flags()).output
