"""The draft of a mock, with what runs beside it: tried calls, the served mock and its contract."""

from collections import deque
from collections.abc import Iterable, Mapping
from itertools import count
from typing import Annotated, Any, ClassVar

from mcpeak.lint.findings import Finding
from mcpeak.mock.definition import check_definition
from mcpeak.mock.state import State
from mcpeak.problems import Problem
from mcpeak.protocol.revisions import Json
from mcpeak_dashboard.editing.card import Card, Edits
from mcpeak_dashboard.editing.draft import Draft, Step, edit
from mcpeak_dashboard.editing.editor import Editor
from mcpeak_dashboard.editing.visit import Visit, visiting
from mcpeak_dashboard.folder import Folder
from mcpeak_dashboard.forms.text import Text
from mcpeak_dashboard.mock import contract
from mcpeak_dashboard.mock.cards import (
    MOCK,
    MessageCard,
    PromptCard,
    ResponseCard,
    ResultCard,
    ToolCard,
)
from mcpeak_dashboard.mock.review import Review, SoundMock
from mcpeak_dashboard.mock.serving import ClientSetup, LiveMock, client_setups
from mcpeak_dashboard.mock.trial import Outcome, Trial
from mcpeak_recorder import CALL_TOOL, Operation

KEPT_OUTCOMES = 20
_FOLDED_FIELDS = {
    "outputSchema",
    "more",
    "state",
    "nextState",
    "delayMs",
    "fault",
    "progress",
    "elicit",
}


class MockEditor(Editor):
    format = MOCK
    screen = "mock"
    ending = ".mock.json"
    # Few tools, so that the responses below them stay in sight.
    page_sizes: ClassVar = {card.kind: 12 for card in MOCK.lists} | {"tools": 6}
    when_empty: ClassVar = {
        "tool": "Choose a tool, or add one under Tools first.",
        "inputSchema": 'Give a schema. {"type": "object"} takes any arguments.',
    }

    def __init__(self, folder: Folder, draft: Draft) -> None:
        super().__init__(folder, draft)
        self.live: LiveMock | None = None
        self.outcomes: deque[Outcome] = deque(maxlen=KEPT_OUTCOMES)
        self.state = State()
        """That of the tried calls, with its counts by card."""
        self.contract: contract.Written | None = None
        self._review: Review | None = None

    @classmethod
    def empty_document(cls, name: str) -> dict[str, Any]:
        return {"tools": [], "responses": []}

    @property
    def review(self) -> Review:
        if self._review is None or self._review.version != self.draft.version:
            self._review = Review(self.draft)
        return self._review

    @property
    def activity(self) -> object:
        return self.state, self.live and (self.live.http.port, self.live.calls)

    @property
    def findings(self) -> list[Finding]:
        return contract.lint(tuple(self.review.tools))

    @property
    def client_setups(self) -> list[ClientSetup]:
        return client_setups(self.folder.root / self.draft.file)

    def trial(self, fields: dict[str, str]) -> Trial:
        return Trial(self.review, fields)

    def outcome(self, number: str) -> Outcome | None:
        """A call that was tried here, or made by a client of the served mock."""
        outcomes = [*self.outcomes, *(self.live.log.copy() if self.live else ())]
        return next((outcome for outcome in outcomes if outcome.id == number), None)

    def sound_mock(self, only_tool: str | None = None) -> SoundMock:
        return SoundMock(self.review, self.is_sound, only_tool)

    def perform(self, operation: Operation, replies: Mapping[str, Json]) -> Outcome:
        mock = self.sound_mock(operation.name if operation.method == CALL_TOOL else None)
        before = mock.by_index(self.state)
        answer = mock.perform(operation.method, operation.name, operation.params, before, replies)
        after = mock.by_card(answer.state)
        self.state = after._replace(uses={**self.state.uses, **after.uses})
        self.outcomes.append(Outcome.of(operation, answer, mock, replies))
        return self.outcomes[-1]

    def serve(self, port: int) -> None:
        self.live = self.live or LiveMock(self.draft, self.sound_mock, port)

    def close(self) -> None:
        if self.live:
            self.live.http.close()
            self.live = None

    def load_file(self) -> None:
        is_first = not self.draft.version
        super().load_file()
        self.state = State()
        if is_first:
            self.draft.show(*(edit(card, {"open": "on"}) for card in self.review.responses[:1]))

    def check(self, card: Card) -> Iterable[Problem]:
        return self.review.check(card)

    def check_document(self, document: Any) -> list[Problem]:
        return check_definition(document)

    def is_sound(self, card: Card) -> bool:
        # Wording this problem takes a search for the nearest name.
        if card.kind == "responses" and card["tool"] and card["tool"] not in self.review.declared:
            return False
        return super().is_sound(card)

    def first_fields(self, kind: str) -> tuple[Edits, str]:
        if kind == "tools":
            return {"inputSchema": Text.of({"type": "object", "properties": {}})}, "name"
        if kind == "responses":
            names = [card["tool"] for card in self.review.responses[-1:]]
            names += [card["name"] for card in self.review.tools[:1]]
            return {"tool": next(filter(None, names), ""), "match": "args"}, "args"
        if kind == "prompts":
            return PromptCard.read(0, {"messages": [MessageCard.first_value]}).fields, "name"
        return {}, next(iter(self.draft.types[kind].layout))

    def copy_fields(self, card: Card) -> tuple[Edits, str]:
        if card.kind == "tools":
            names = (f"{card['name']}_{number}" for number in count(2))
            name = next(name for name in names if name not in self.review.declared)
            return {"name": name, "known_as": None}, "name"
        if card.kind == "responses":
            return {}, "open" if card["match"] == "any" else "args"
        return {}, next(iter(card.layout))

    def steps_for_typing(self, card: Card, edits: Edits) -> list[Step]:
        # A field that was shown for its problem must not fold away once that is fixed.
        if edits.keys() & _FOLDED_FIELDS:
            edits = {**edits, "extra": "on"}
        if isinstance(card, ResponseCard):
            return [edit(card, _typing_in_response(card, edits))]
        if not isinstance(card, ToolCard):
            return [edit(card, edits)]
        if "inputSchema" in edits:
            edits = {**dict.fromkeys(card.row_edits), **edits, "view": "json"}
        renaming = self._renaming(card, edits["name"] or "") if "name" in edits else []
        return [edit(card, edits), *renaming]

    def _renaming(self, tool: Card, name: str) -> list[Step]:
        """Responses follow their tool, but wait while its name is empty or that of another."""
        tools, responses = self.review.tools, self.review.responses
        old = tool["known_as"] or tool["name"]
        others = {card["known_as"] or card["name"] for card in tools if card.id != tool.id}
        followers = [card for card in responses if card["tool"] == old and old not in others]
        taken = others | {card["tool"] for card in responses if card["tool"] != old}
        if not old or not followers:
            return [edit(tool, {"known_as": None})]
        if not name or name in taken:
            return [edit(tool, {"known_as": old})]
        return [edit(tool, {"known_as": None}), *(edit(card, {"tool": name}) for card in followers)]


def _typing_in_response(card: ResponseCard, edits: Edits) -> Edits:
    if "result" in edits and card["source"]:
        # It is no longer what the recording holds, but may still hold its URLs.
        edits = {**edits, "source": "{}"}
    if edits.get("format") == "sequence" and not card.parts("sequence"):
        typed = card.edited({name: text for name, text in edits.items() if name != "format"})
        first = {name: typed.fields.get(name) for name in ("result", "format", "mirror", "isError")}
        edits = {**edits, **card.adding_part("sequence", ResultCard(0, first))[1], "isError": None}
    return edits


MockVisit = Annotated[Visit[MockEditor], visiting(MockEditor)]
