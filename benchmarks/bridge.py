"""The bridge's calls and start, an adapter's tasks and `mcpeak trace`, each beside its floor."""

import json
import statistics
import sys
import tempfile
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path

import httpx
import yaml

from benchmarks.measure import Ratio, compare, milliseconds, passing
from mcpeak import Adapter
from tests.support.adapters import auth, collection, item, pairs, running, stdio_server, write
from tests.support.commands import BIN, ROOT

ROUNDS = 600
TOKEN = "plum-7731-aa"
API = """
import json, sys
from tests.support.api import serve_api
pots = [{"id": n, "name": f"Pot {n}", "width": n * 1.5, "tags": ["clay", "red"]} for n in range(10)]
large = 200, [("Content-Type", "application/json")], json.dumps(pots * 30_000).encode()
with serve_api(lambda request: large if "/all" in request.path else {"pots": pots}) as api:
    print(api.url, flush=True)
    sys.stdin.read()
"""


def run() -> Iterator[Ratio]:
    with running(sys.executable, "-c", API, cwd=ROOT) as api, tempfile.TemporaryDirectory() as name:
        url, folder = api.stdout.readline().strip(), Path(name)
        bridge = [BIN / "mcpeak-bridge", "--state", folder, "--settings", write(folder / "s", {})]
        for requests in (200, 2000):
            source = write(folder / "garden.json", _collection(url, requests))
            with stdio_server(*bridge, source) as server, httpx.Client() as client:
                client.headers = {"X-Garden": "east", "Authorization": f"Bearer {TOKEN}"}
                label = f"bridge, {Path(source).stat().st_size / 1e6:.0f} MB, {requests} requests"
                yield _one_call(label, server, client, url, requests)
        with stdio_server(*bridge, source) as server, httpx.Client() as client:
            yield from _other_calls(server, client, url)
        yield from _starts(bridge, source, folder / "garden.yaml")
        yield _trace_list(folder / "traced")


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


def _description(paths: int) -> dict[str, object]:
    def operation(n: int) -> dict[str, object]:
        fields = {f"field{k}": {"type": "string", "description": f"Of bed {n}."} for k in range(9)}
        answer = {"content": {"application/json": {"schema": {"properties": fields}}}}
        parameters = [{"name": "id", "in": "path", "required": True}]
        return {"operationId": f"bed{n}", "parameters": parameters, "responses": {"200": answer}}

    operations = {f"/beds/{n}/{{id}}": {"get": operation(n)} for n in range(paths)}
    return {"openapi": "3.1.0", "paths": operations}


def _one_call(label: str, server, client: httpx.Client, url: str, requests: int) -> Ratio:
    def ping() -> None:
        print('{"jsonrpc": "2.0", "id": 1, "method": "ping"}', file=server.stdin, flush=True)
        json.loads(server.stdout.readline())

    def one_round(n: int) -> tuple[float, float, float]:
        arguments = {"name": f"Pots of bed {n}", "path_params": {"shelf": 3}}
        ours = milliseconds(lambda: server.call("postman_call_api", **arguments)["body"])
        direct = milliseconds(lambda: client.get(f"{url}/beds/{n}/3?size=s").json())
        return ours, direct, milliseconds(ping)

    rounds = [one_round(n * 37 % requests) for n in range(ROUNDS)]
    ours, direct, trip = (statistics.median(times) * 1000 for times in zip(*rounds, strict=True))
    return Ratio(f"{label}: call / (httpx + trip)", ours, direct + trip, 1.5, "µs")


def _other_calls(server, client: httpx.Client, url: str) -> Iterator[Ratio]:
    numbers = count()

    def calls(at_once: int, times: int, shelf: str = "3", *, tasks: bool = False) -> Callable:
        def action() -> None:
            for _ in range(times):
                for _ in range(at_once):
                    task = {"task_id": str(next(numbers))} if tasks else {}
                    server.send("postman_call_api", index=0, path_params={"shelf": shelf}, **task)
                assert all(server.receive()["ok"] for _ in range(at_once))

        return action

    yield compare("16 calls at once / in turn", calls(16, 1), calls(1, 16), rounds=25)
    yield compare("16 calls with a task_id / without", calls(1, 16, tasks=True), calls(1, 16))
    yield compare("16 tasks at once / in turn", calls(16, 1, tasks=True), calls(1, 16, tasks=True))
    large = calls(1, 1, "all")
    yield compare(
        "a 20 MB answer / httpx", large, lambda: client.get(f"{url}/all").json(), rounds=3
    )


def _starts(bridge: list, source: str, description: Path) -> Iterator[Ratio]:
    description.write_text(yaml.dump(_description(7500), Dumper=yaml.CDumper))
    reading_json = _python(f"import httpx, json; json.load(open({source!r}))")
    reading_yaml = _python(f"import yaml; yaml.load(open({str(description)!r}), yaml.CSafeLoader)")
    yield compare("start / importing httpx", _process(*bridge), _python("import httpx"))
    yield compare(
        "start, 10 MB collection / the same and json.load",
        _process(*bridge, source),
        reading_json,
        rounds=5,
    )
    yield compare(
        "start, 10 MB of YAML / PyYAML's C loader",
        _process(*bridge, description),
        reading_yaml,
        rounds=1,
    )


def _trace_list(state: Path) -> Ratio:
    adapter = Adapter("shop", state=state)
    for n in range(20_000):
        adapter.call("find", {"sku": n})
    files = [str(path) for path in state.glob("traces/*")]
    lines = f"filter(str.strip, fileinput.input({files!r}))"
    floor = _python(f"import fileinput, json; list(map(json.loads, {lines}))")
    ours = _process(BIN / "mcpeak", "trace", "list", state)
    return compare("mcpeak trace list, 20,000 calls / json.loads of each", ours, floor, rounds=3)


def _python(code: str) -> Callable[[], object]:
    return _process(sys.executable, "-c", code)


def _process(*argv: object) -> Callable[[], object]:
    return passing([*argv], input=b"")
