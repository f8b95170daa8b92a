"""The dashboard on large data, beside the same requests on the demo's."""

import asyncio
import io
import json
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, redirect_stdout
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from benchmarks.measure import Ratio, compare
from mcpeak_dashboard.demo import demo_project
from mcpeak_recorder.model import CALL_TOOL, Operation, ServerDescription
from tests.support.commands import run_command
from tests.support.dashboard import running
from tests.support.editor import JSON, TOOL, Screen, answer, write_mock
from tests.support.recordings import close, exchange, new_writer, request
from tests.support.suites import call, write_suite

MOCK, RECORDING = "weather.mock.json", "weather.session.db"
EDIT, VIEW = f"/mock/edit?file={MOCK}", f"/recordings/view?file={RECORDING}"
SUITE = "/suites/edit?file=weather.suite.json"
Actions = dict[str, Callable[["Project"], object]]


class Project(Screen):
    """The command, started on a copy of the demo. Its mock is open at the first response."""

    def __init__(
        self, stack: ExitStack, example: Path, fill: Callable[[Path, int], object], size: int
    ) -> None:
        self.folder = example.with_name(f"{fill.__name__}-{size}")
        fill(Path(shutil.copytree(example, self.folder)), size)
        started = running(self.folder, env={"XDG_STATE_HOME": example.parent})
        super().__init__(stack.enter_context(started)[1], EDIT)
        self.card = self.html.partition('/result"')[0].rpartition('"')[2]
        self.late_call = size - 1000 if fill is _record_calls else 1
        self.numbers = count()

    def get(self, address: str) -> None:
        address = address.replace("CARD", f"{self.at}/cards/{self.card}")
        self.client.get(address.replace("LATE", str(self.late_call))).raise_for_status()

    def act(self, action: str, entries: dict[str, str] | None = None) -> None:
        action = action.replace("CARD", f"cards/{self.card}")
        assert "toast danger" not in self.post(action, entries)

    def retype(self, field: str, text: str) -> None:
        self.act("entries", {f"{self.card}/{field}": text.replace("N", str(next(self.numbers)))})

    def export(self, kind: str) -> None:
        form = {"file": RECORDING, "kind": kind}
        self.client.post("/recordings/export", data=form).raise_for_status()

    def create_mock(self) -> None:
        self.client.post("/mock/from-recording", data={"recording": RECORDING}).raise_for_status()

    def review(self) -> None:
        (self.folder / RECORDING).touch()  # Or it would come from a cache.
        self.get(f"/recordings/review?file={RECORDING}")

    def import_body(self) -> None:
        (self.folder / RECORDING).touch()  # Or the body would come from a cache.
        self.act(f"CARD/use?recording={RECORDING}&body=response&call=1")


def _page(address: str) -> Callable[[Project], object]:
    return lambda project: project.get(address)


EDITS: Actions = {
    "the editor's page": _page(EDIT),
    "edit arguments": lambda project: project.retype("args", '{"city": "New N"}'),
}
CARDS: Actions = EDITS | {
    "a late page": _page(f"{EDIT}&responses=150"),
    "search": _page(f"{EDIT}&q=weather+17"),
    "edit a result": lambda project: project.retype("result", '{"tempC": N}'),
    "move a card and undo": lambda project: (project.act("CARD/move?by=1"), project.act("undo")),
}
PREVIEWS: Actions = {
    "an HTTP call": _page(f"{VIEW}&http=LATE"),
    "a tool call": _page(f"{VIEW}&call=LATE"),
    "open the picker": lambda project: project.act("CARD/picker"),
    "a preview in the picker": _page(f"CARD/preview?recording={RECORDING}&call=1"),
    "list calls to choose": _page(f"/mock/from-recording?recording={RECORDING}"),
}
LISTS: Actions = {
    "Home": _page("/"),
    "the recording's page": _page(VIEW),
    "a late page of the timeline": _page(f"/recordings/timeline?file={RECORDING}&after=LATE"),
    "filter by a rare status": _page(f"{VIEW}&status=404"),
    "search for a common word": _page(f"{VIEW}&search=city"),
}
SEARCH: Actions = {"search that finds nothing": _page(f"{VIEW}&search=nowhere")}
EXPORTS: Actions = {
    "HAR export": _page(f"/recordings/har?file={RECORDING}"),
    "mock export": lambda project: project.export("mock"),
    "suite export": lambda project: project.export("suite"),
    "create a mock and open it": Project.create_mock,
}
SAVE: Actions = {"save": lambda project: project.act("save")}
IMPORT: Actions = {"import the body": Project.import_body}
CASES: Actions = {
    "the suite's page": _page(SUITE),
    "a late page of cases": _page(f"{SUITE}&cases=70"),
}
REVIEW: Actions = {"the review": Project.review}
FOLDER: Actions = {"Home": _page("/"), "Suites": _page("/suites")}


def run() -> Iterator[Ratio]:
    with ExitStack() as stack:
        with redirect_stdout(io.StringIO()):
            example = stack.enter_context(demo_project())
        stack.callback(shutil.rmtree, example.parent)
        yield from _starts(example)
        project = partial(Project, stack, example)
        demo = project(_add_dependencies, 0)
        crowded = project(_add_dependencies, 20_000)
        yield from _ratios("20,000 files of dependencies", FOLDER, crowded, demo, 1.5)

        many, fewer = project(_write_cards, 2000), project(_write_cards, 200)
        yield from _ratios("2,000 cards", CARDS, many, demo, 3)
        yield from _ratios("2,000 cards to 200", SAVE, many, fewer, 12)

        yield from _ratios("2,000 cases", CASES, project(_write_cases, 2000), demo, 3)

        large, smaller = project(_record_body, 50), project(_record_body, 5)
        yield from _ratios("a 50 MB body", PREVIEWS, large, demo, 3)
        yield from _ratios("50 MB to 5", IMPORT | SAVE, large, smaller, 12, rounds=9)
        yield compare("50 MB to 5: json.loads and json.dumps alone", *map(_recode, (50, 5)))
        yield from _ratios("a card that holds 50 MB", EDITS, large, demo, 3)

        many, fewer = project(_record_calls, 100_000), project(_record_calls, 10_000)
        yield from _ratios("100,000 calls", LISTS | PREVIEWS, many, demo, 3)
        yield from _ratios("100,000 calls to 10,000", SEARCH | EXPORTS, many, fewer, 12, rounds=3)
        yield from _ratios("100,000 calls to 10,000", REVIEW, many, fewer, 12, rounds=1)


def _ratios(
    data: str, actions: Actions, ours: Project, baseline: Project, limit: float, rounds: int = 15
) -> Iterator[Ratio]:
    for name, action in actions.items():
        pair = partial(action, ours), partial(action, baseline)
        yield compare(f"{data}: {name}", *pair, limit, rounds)


def _starts(folder: Path) -> Iterator[Ratio]:
    def show_home(*flags: str) -> None:
        env = {"XDG_STATE_HOME": folder.parent, "TMPDIR": folder.parent}
        with running(folder, *flags, env=env) as (_, client):
            client.get("/").raise_for_status()

    frameworks = partial(run_command, sys.executable, "-c", "import fastapi, jinja2, uvicorn")
    yield compare("start to Home, beside importing its frameworks", show_home, frameworks, rounds=3)
    yield compare(
        "--demo to Home, beside a start", lambda: show_home("--demo"), show_home, rounds=3
    )


def _add_dependencies(folder: Path, files: int) -> None:
    for n in range(files):
        package = folder / ("node_modules", ".venv")[n % 2] / f"package-{n // 20}"
        package.mkdir(parents=True, exist_ok=True)
        (package / f"{n}.json").touch()


def _write_cards(folder: Path, cards: int) -> None:
    responses = (answer(f"Town {n}", {"tempC": n % 40, "sky": "clear"}) for n in range(cards))
    write_mock(folder, *responses, name=MOCK)


def _write_cases(folder: Path, cases: int) -> None:
    calls = (call(f"town-{n}", "get_weather", {"city": f"Town {n}"}) for n in range(cases))
    write_suite(folder, *calls, name="weather")


def _body(megabytes: int) -> str:
    return json.dumps([{"day": n, "note": "mild and clear " * 15} for n in range(megabytes * 4200)])


def _recode(megabytes: int) -> Callable[[], object]:
    data = _body(megabytes).encode()
    return lambda: json.dumps(json.loads(data), indent=2).encode()


def _writer_in_place_of_the_demos(folder: Path) -> Any:
    (folder / RECORDING).unlink()
    return new_writer(folder / RECORDING)


def _record_body(folder: Path, megabytes: int) -> None:
    text = _body(megabytes)
    writer = _writer_in_place_of_the_demos(folder)
    row = writer.begin(
        Operation(method=CALL_TOOL, name="get_weather", params={"city": "서울"}), "large"
    )
    writer.add(exchange("/history", text, JSON, interaction=row))
    writer.end(row, {"content": [{"type": "text", "text": text}]})
    close(writer)


def _record_calls(folder: Path, calls: int) -> None:
    """The call that the demo's first response is for comes last."""

    async def record() -> None:
        writer = _writer_in_place_of_the_demos(folder)
        await writer.open()
        writer.describe_server(ServerDescription(info={"name": "weather"}, tools=[TOOL]))
        for n in range(1, calls + 1):
            city = f"Town {n}" if n < calls else "서울"
            row = writer.begin(
                Operation(method=CALL_TOOL, name="get_weather", params={"city": city}), f"case-{n}"
            )
            body = {"celsius": n % 40, "map": f"https://maps{n % 500}.example/{n}"}
            sent = request(f"https://api{n % 50}.example.test/now?city={n}")
            writer.add(exchange(sent, body, JSON, 200 if n % 5000 else 404, interaction=row))
            writer.end(row, {"content": [{"type": "text", "text": f'{{"tempC": {n}}}'}]})
            if n % 1000 == 0:
                await writer.flush()
        await writer.close(finished=True)

    asyncio.run(record())
