"""The Mock screen on large data, beside the same requests on the demo's."""

import io
import json
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, redirect_stdout
from functools import partial
from itertools import count
from pathlib import Path
from unittest.mock import patch

from benchmarks.measure import Ratio, compare
from mcpeak_dashboard.demo import demo_project
from mcpeak_dashboard.server import Dashboard
from tests.support.dashboard import signed_in
from tests.support.editor import Screen, answer, write_mock, write_recording

MOCK, RECORDING = "weather.mock.json", "weather.session.db"
EDIT = f"/mock/edit?file={MOCK}"
FIRST_BODY = f"recording={RECORDING}&body=response&call=1"
Action = Callable[["Project"], object]


class Project(Screen):
    """A dashboard on a copy of the demo, with its mock open and the first response unfolded."""

    def __init__(self, stack: ExitStack, example: Path, fill: Callable[[Path], object]) -> None:
        folder = Path(shutil.copytree(example, example.with_name(os.urandom(4).hex())))
        fill(folder)
        dashboard = Dashboard()
        stack.enter_context(dashboard.serving(folder))
        super().__init__(stack.enter_context(signed_in(dashboard)), EDIT)
        self.card = self.html.partition('/result"')[0].rpartition('"')[2]
        self.numbers = count()

    def get(self, address: str) -> None:
        self.client.get(address.replace("CARD", f"{self.at}/cards/{self.card}")).raise_for_status()

    def act(self, action: str, entries: dict[str, str] | None = None) -> None:
        assert "toast danger" not in self.post(
            action.replace("CARD", f"cards/{self.card}"), entries
        )

    def retype(self, field: str, text: str) -> None:
        self.act("entries", {f"{self.card}/{field}": text.replace("N", str(next(self.numbers)))})

    def create_mock(self) -> None:
        made = self.client.post("/mock/from-recording", data={"recording": RECORDING})
        self.client.post(f"{Screen(self.client, made.headers['location']).at}/discard")


CARDS: dict[str, Action] = {
    "the editor's page": lambda p: p.get(EDIT),
    "a late page": lambda p: p.get(f"{EDIT}&responses=150"),
    "search": lambda p: p.get(f"{EDIT}&q=weather+17"),
    "edit a result": lambda p: p.retype("result", '{"tempC": N}'),
    "edit arguments": lambda p: p.retype("args", '{"city": "New N"}'),
    "move a card and undo": lambda p: (p.act("CARD/move?by=1"), p.act("undo")),
}
PICKER: dict[str, Action] = {
    "open the picker": lambda p: p.act("CARD/picker"),
    "preview a body": lambda p: p.get(f"CARD/preview?recording={RECORDING}&call=1"),
    "list calls to choose": lambda p: p.get(f"/mock/from-recording?recording={RECORDING}"),
}
CREATE: dict[str, Action] = {"create a mock": Project.create_mock}
SAVE: dict[str, Action] = {"save": lambda p: p.act("save")}
IMPORT: dict[str, Action] = {"import the body": lambda p: p.act(f"CARD/use?{FIRST_BODY}")}


def run() -> Iterator[Ratio]:
    with ExitStack() as stack:
        with redirect_stdout(io.StringIO()):
            example = stack.enter_context(demo_project())
        stack.callback(shutil.rmtree, example.parent)
        stack.enter_context(patch.dict(os.environ, XDG_STATE_HOME=str(example.parent)))
        project = partial(Project, stack, example)
        demo = project(lambda _: None)

        many, fewer = (project(partial(_write_cards, n)) for n in (2000, 200))
        yield from _within_3x("2,000 cards", CARDS, many, demo)
        yield from _linear("2,000 cards to 200", SAVE, many, fewer, rounds=9)

        many, fewer = (project(partial(_write_calls, n)) for n in (100_000, 10_000))
        yield from _within_3x("100,000 calls", PICKER, many, demo)
        yield from _linear("100,000 calls to 10,000", CREATE, many, fewer, rounds=1)

        large, smaller = (project(partial(_write_body, megabytes)) for megabytes in (50, 5))
        yield from _within_3x("a 50 MB body", PICKER, large, demo)
        yield from _linear("50 MB to 5", IMPORT | SAVE, large, smaller)
        edits = {name: CARDS[name] for name in ("the editor's page", "edit arguments")}
        yield from _within_3x("a card that holds 50 MB", edits, large, demo)


def _within_3x(
    data: str, actions: dict[str, Action], ours: Project, demo: Project
) -> Iterator[Ratio]:
    for name, action in actions.items():
        yield compare(f"{data}: {name}", partial(action, ours), partial(action, demo), 3, 25)


def _linear(
    data: str, actions: dict[str, Action], ours: Project, tenth: Project, rounds: int = 5
) -> Iterator[Ratio]:
    for name, action in actions.items():
        yield compare(f"{data}: {name}", partial(action, ours), partial(action, tenth), 12, rounds)


def _write_cards(cards: int, folder: Path) -> None:
    results = ({"tempC": n % 40, "sky": "clear"} for n in range(cards))
    write_mock(folder, *(answer(f"Town {n}", one) for n, one in enumerate(results)), name=MOCK)


def _write_calls(calls: int, folder: Path) -> None:
    (folder / RECORDING).unlink()
    write_recording(folder / RECORDING, [*(f"Town {n}" for n in range(calls - 1)), "서울"])


def _write_body(megabytes: int, folder: Path) -> None:
    days = [{"day": n, "note": "mild and clear " * 15} for n in range(megabytes * 4200)]
    (folder / RECORDING).unlink()
    write_recording(folder / RECORDING, ["서울"], lambda _: json.dumps(days))
