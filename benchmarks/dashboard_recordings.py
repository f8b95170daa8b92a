"""Home, Recordings and Runs on large data, beside the same pages on the demo's."""

import asyncio
import io
import json
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, redirect_stdout
from pathlib import Path

from benchmarks.measure import Ratio, compare
from mcpeak_dashboard.demo import demo_project
from mcpeak_dashboard.server import Dashboard
from tests.support.dashboard import signed_in
from tests.support.recordings import exchange, new_writer, request

RECORDING = "weather.session.db"
VIEW = f"/recordings/view?file={RECORDING}"
JSON = [("Content-Type", "application/json")]
Fetch = Callable[..., Callable[[], object]]


def run() -> Iterator[Ratio]:
    with ExitStack() as stack:
        with redirect_stdout(io.StringIO()):
            example = stack.enter_context(demo_project())
        stack.callback(shutil.rmtree, example.parent)

        def variant(name: str, fill: Callable[[Path], object]) -> Fetch:
            folder = Path(shutil.copytree(example, example.with_name(name)))
            fill(folder)
            return _serve(stack, folder)

        demo = _serve(stack, example)
        many = variant("many", lambda folder: asyncio.run(_record_calls(folder, 100_000)))
        yield from _lists(many, demo)
        fewer = variant("fewer", lambda folder: asyncio.run(_record_calls(folder, 10_000)))
        yield from _growth(many, fewer)
        yield from _previews(variant("large", _record_large_bodies), demo)
        crowded = variant("crowded", _add_dependencies)
        for name, address in (("Home", "/"), ("Runs", "/runs")):
            label = f"{name}, beside 20,000 files of dependencies"
            yield compare(label, crowded(address), demo(address), 1.5, rounds=25)


def _lists(many: Fetch, demo: Fetch) -> Iterator[Ratio]:
    later = f"/recordings/timeline?file={RECORDING}"
    pages = {
        "Home": ("/", "/"),
        "recording page": (VIEW, VIEW),
        "a late page of the timeline": (f"{later}&after=99000", later),
        "filter by a rare status": (f"{VIEW}&status=404", f"{VIEW}&status=404"),
        "search for a common word": (f"{VIEW}&search=city", f"{VIEW}&search=city"),
        "an HTTP call": (f"{VIEW}&http=99000", f"{VIEW}&http=1"),
        "a tool call": (f"{VIEW}&call=99000", f"{VIEW}&call=1"),
    }
    for name, (ours, baseline) in pages.items():
        yield compare(f"100,000 calls: {name}", many(ours), demo(baseline), 3, rounds=25)


def _growth(many: Fetch, fewer: Fetch) -> Iterator[Ratio]:
    actions = {
        "search that finds nothing": (f"{VIEW}&search=nowhere", None),
        "HAR export": (f"/recordings/har?file={RECORDING}", None),
        "mock export": ("/recordings/export", {"file": RECORDING, "kind": "mock"}),
        "suite export": ("/recordings/export", {"file": RECORDING, "kind": "suite"}),
    }
    for name, action in actions.items():
        yield compare(f"{name}, 100,000 calls to 10,000", many(*action), fewer(*action), 12, 1)


def _previews(large: Fetch, demo: Fetch) -> Iterator[Ratio]:
    for name, query in (("body", "http=1"), ("tool answer", "call=1")):
        address = f"{VIEW}&{query}"
        yield compare(f"preview of a 50 MB {name}", large(address), demo(address), 3, rounds=25)


def _serve(stack: ExitStack, folder: Path) -> Fetch:
    dashboard = Dashboard()
    stack.enter_context(dashboard.serving(folder))
    client = signed_in(dashboard)
    stack.callback(client.close)
    return lambda address, form=None: (
        lambda: client.request("POST" if form else "GET", address, data=form).raise_for_status()
    )


async def _record_calls(folder: Path, count: int) -> None:
    writer = new_writer(folder / RECORDING, force=True)
    await writer.open()
    for n in range(count):
        call = writer.begin_tool_call(f"case-{n}", "get_weather", {"city": f"Town {n}"})
        body = {"celsius": n % 40, "map": f"https://maps{n % 500}.example/{n}"}
        sent = request(f"https://api{n % 50}.example.test/now?city={n}")
        writer.add(exchange(sent, body, JSON, 200 if n % 5000 else 404, tool_call=call))
        writer.end_tool_call(call, {"content": [{"type": "text", "text": f'{{"tempC": {n}}}'}]})
        if n % 1000 == 0:
            await writer.flush()
    await writer.close(finished=True)


def _record_large_bodies(folder: Path) -> None:
    text = json.dumps([{"day": n, "note": "mild and clear " * 15} for n in range(210_000)])
    writer = new_writer(folder / RECORDING, force=True)
    call = writer.begin_tool_call("large", "get_history", {})
    writer.add(exchange("/history", text, JSON, tool_call=call))
    writer.end_tool_call(call, {"content": [{"type": "text", "text": text}]})
    asyncio.run(writer.close(finished=True))


def _add_dependencies(folder: Path) -> None:
    for n in range(20_000):
        package = folder / ("node_modules", ".venv")[n % 2] / f"package-{n // 20}"
        package.mkdir(parents=True, exist_ok=True)
        (package / f"{n}.json").touch()
