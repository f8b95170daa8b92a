"""Recording and replay as whole processes, against the same server calling its API directly.

The server is a bare Node `fetch` server, and the API a keep-alive `http.server` that gives 2 KB of
JSON. The baseline is the server under a twenty-line driver, with no tool in between.
"""

import collections
import contextlib
import functools
import hashlib
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from benchmarks.measure import Ratio, compare
from tests.support.api import serve_api
from tests.support.commands import BIN, wait_until
from tests.support.scripted import write_suite
from tests.support.sockets import serve_company_proxy

FIXTURES = Path(__file__).parent / "fixtures"
SERVER = ["node", str(FIXTURES / "recorder_server.mjs")]
ITEMS = [{"id": n, "name": f"Station {n}", "celsius": 20.5, "open": True} for n in range(32)]
HOSTS = [f"h{n}.example.test" for n in range(100)]


def answer(request):
    query = dict(parse_qsl(urlsplit(request.path).query))
    body = {"items": ITEMS * int(query.get("scale", 1))}
    if tokens := int(query.get("tokens", 0)):
        digests = (hashlib.sha1(f"{request.path}{n}".encode()).hexdigest() for n in range(tokens))
        body["sessions"] = [{"access_token": digest} for digest in digests]
    headers = [
        ("Content-Type", "application/json"),
        *[("Connection", "close")] * ("close" in query),
    ]
    return 200, headers, json.dumps(body).encode()


class Job:
    """One suite, and each way to run it."""

    watches_memory = False

    def __init__(
        self, folder: Path, api, calls: int, query="", times=1, hosts=("127.0.0.1",)
    ) -> None:
        self.folder = folder
        urls = (
            f"{api.url.replace('127.0.0.1', hosts[n % len(hosts)])}/v1/stations?n={n}&{query}"
            for n in range(calls)
        )
        write_suite(folder / "suite.json", [("get", {"url": u, "times": times}) for u in urls])
        # A bare environment: inherited certificate bundles would slow the baseline's start.
        self.env = {"PATH": os.environ["PATH"], "HOME": str(folder)}
        if api.ca_file:
            self.env |= dict.fromkeys(("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"), str(api.ca_file))

    def direct(self, *server: str) -> float:
        driver = FIXTURES / "recorder_driver.py"
        return self._run(sys.executable, driver, "suite.json", *server or SERVER)

    def record(self) -> float:
        return self._test("--record-session", "run.db", "--force")

    def replay(self) -> float:
        return self._test("--session", "run.db")

    def mitmdump(self, *options: str) -> None:
        """Plain mitmdump, started for the run. Node 20 needs our preload's trick to reach it."""
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        command = [BIN / "mitmdump", "-q", "--listen-host=127.0.0.1", f"--listen-port={port}"]
        with subprocess.Popen([*command, f"--set=confdir={self.folder}", *options]) as proxy:
            wait_until(lambda: _listens(port))
            self.direct("node", "--require", str(self._redirect_to(port)), SERVER[1])
            proxy.terminate()

    def _redirect_to(self, port: int) -> Path:
        path = self.folder / "redirect.cjs"
        path.write_text(
            "const { prototype } = require('net').Socket, connect = prototype.connect;"
            "prototype.connect = function () {"
            f"  return connect.call(this, {{ host: '127.0.0.1', port: {port} }}); }};"
        )
        return path

    def _test(self, *flags: str) -> float:
        return self._run(BIN / "mcpeak", "test", "suite.json", *flags, "--", *SERVER)

    def _run(self, *command: object) -> float:
        """Gives the peak memory of the command itself, in MB."""
        with subprocess.Popen(
            list(map(str, command)), cwd=self.folder, env=self.env, stdout=subprocess.DEVNULL
        ) as process:
            peak = _watch_memory(process) if self.watches_memory else 0.0
        assert process.returncode == 0, command
        return peak


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def _watch_memory(process: subprocess.Popen) -> float:
    peak = 0.0
    while process.poll() is None:
        with contextlib.suppress(IndexError):
            status = Path(f"/proc/{process.pid}/status").read_text()
            peak = int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6
        time.sleep(0.02)
    return peak


def both(name: str, job: Job, limits=(None, None), rounds: int = 3) -> Iterator[Ratio]:
    yield compare(f"record, {name}", job.record, job.direct, limits[0], rounds)
    yield compare(f"replay, {name}", job.replay, job.direct, limits[1], rounds)


def goals(folder: Path, api) -> Iterator[Ratio]:
    yield from both("10 calls", Job(folder, api, 10), (3, 1.5), rounds=15)
    yield from both("1,000 calls", Job(folder, api, 1000), (3.5, 1.3), rounds=11)


def peer(folder: Path, api) -> Iterator[Ratio]:
    flows = str(folder / "flows")
    replaying = ("-S", flows, "--set=connection_strategy=lazy", "--set=server_replay_extra=kill")
    for calls in (10, 1000):
        job = Job(folder, api, calls)
        for verb, ours, options in (
            ("record", job.record, ("-w", flows)),
            ("replay", job.replay, replaying),
        ):
            theirs = functools.partial(job.mitmdump, *options)
            yield compare(f"{verb}, {calls:,} calls, against mitmdump", ours, theirs, rounds=3)


def odd_inputs(folder: Path, api) -> Iterator[Ratio]:
    yield from both("50 times 16 calls at once", Job(folder, api, 50, times=16))
    yield from both("5 bodies of 20 MB", Job(folder, api, 5, "scale=10000"))
    yield from both("200 calls with 100 new tokens each", Job(folder, api, 200, "tokens=100"))
    with serve_api(answer, tls=True, hosts=HOSTS) as secure, serve_company_proxy() as proxy:
        yield from both("1,000 calls over TLS", Job(folder, secure, 1000))
        yield from both(
            "300 calls, each on a new TLS connection", Job(folder, secure, 300, "close=1")
        )
        # The recorder finds these names through a proxy, whose cost counts against it.
        job = Job(folder, secure, len(HOSTS), hosts=HOSTS)
        job.env["HTTPS_PROXY"] = proxy.url
        yield from both(f"{len(HOSTS)} hosts over TLS", job)


def growth(folder: Path, api) -> Iterator[Ratio]:
    """Ten HTTP calls a tool call, so that the suite's own size does not decide the memory."""
    for name, query in (("", ""), (", a new token in each", "tokens=1")):
        figures = {}
        for calls in (10_000, 100_000):
            job = Job(folder, api, calls // 10, query, times=10)
            job.watches_memory = True
            for action in (job.record, job.replay):
                start = time.perf_counter()
                peak = action()
                figures[action.__name__, calls] = (time.perf_counter() - start) * 1e6 / calls, peak
        for verb in ("record", "replay"):
            (small, _), (large, peak) = figures[verb, 10_000], figures[verb, 100_000]
            yield Ratio(f"{verb}, a call among 100,000 / 10,000{name}", large, small, 1.25, "µs")
            yield Ratio(f"{verb}, memory at 100,000 calls{name}", peak, 250, 1, "MB")


def run(*parts) -> Iterator[Ratio]:
    with tempfile.TemporaryDirectory() as folder, serve_api(answer) as api:
        api.requests = collections.deque(maxlen=0)
        for part in parts or (goals, peer, odd_inputs, growth):
            yield from part(Path(folder), api)
