"""A call through the bridge, against the same request by httpx plus a stdio round trip."""

import json
import statistics
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import httpx

from benchmarks.measure import Ratio, milliseconds
from tests.support.adapters import auth, collection, item, pairs, running, write
from tests.support.commands import ROOT

ROUNDS = 600
TOKEN = "plum-7731-aa"
API = """
import sys
from tests.support.api import serve_api
pots = [{"id": n, "name": f"Pot {n}", "width": n * 1.5, "tags": ["clay", "red"]} for n in range(10)]
with serve_api(lambda request: {"pots": pots}) as api:
    print(api.url, flush=True)
    sys.stdin.read()
"""


def run() -> Iterator[Ratio]:
    with running(sys.executable, "-c", API, cwd=ROOT) as api:
        url = api.stdout.readline().strip()
        for requests in (200, 2000):
            with tempfile.TemporaryDirectory() as folder:
                yield from _measure(url, requests, Path(folder))


def _collection(url: str, requests: int) -> dict[str, object]:
    items = [
        item(
            f"Pots of bed {n}",
            f"{{{{baseUrl}}}}/beds/{n}/:shelf?size={{{{size}}}}",
            header=pairs({"X-Garden": "{{garden}}"}),
            description="Lists the pots on one shelf of a bed. " * 30,
        )
        | {"response": [{"name": "Example", "code": 200, "body": "[1, 2, 3] " * 370}]}
        for n in range(requests)
    ]
    variables = {"baseUrl": url, "size": "s", "garden": "east"}
    return collection(*items, variables=variables, auth=auth("bearer", token=TOKEN))


def _measure(url: str, requests: int, folder: Path) -> Iterator[Ratio]:
    source = write(folder / "garden.json", _collection(url, requests))
    settings = write(folder / "settings.json", {})
    headers = {"X-Garden": "east", "Authorization": f"Bearer {TOKEN}"}
    command = ["mcpeak-bridge", source, "--state", folder, "--settings", settings]
    with running(*command) as bridge, httpx.Client(headers=headers) as client:

        def ask(method: str, **params: object) -> dict[str, object]:
            message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
            print(json.dumps(message), file=bridge.stdin, flush=True)
            return json.loads(bridge.stdout.readline())["result"]

        def one_round(n: int) -> tuple[float, float, float]:
            arguments = {"name": f"Pots of bed {n}", "path_params": {"shelf": 3}}

            def call() -> None:
                result = ask("tools/call", name="postman_call_api", arguments=arguments)
                assert not result.get("isError")

            direct = milliseconds(lambda: client.get(f"{url}/beds/{n}/3?size=s").json())
            return milliseconds(call), direct, milliseconds(lambda: ask("ping"))

        rounds = [one_round(n * 37 % requests) for n in range(ROUNDS)]
    ours, direct, trip = (statistics.median(times) * 1000 for times in zip(*rounds, strict=True))
    name = f"bridge, {Path(source).stat().st_size / 1e6:.0f} MB, {requests} requests"
    yield Ratio(f"{name}: call / (httpx + trip)", ours, direct + trip, 1.5, "µs")
    yield Ratio(f"{name}: (call - trip) / httpx", ours - trip, direct, 1.5, "µs")
