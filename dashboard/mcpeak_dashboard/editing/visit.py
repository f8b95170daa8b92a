"""One request of an editing screen: it brings the latest typing, and gets the screen back."""

import re
from collections import defaultdict
from collections.abc import AsyncIterator, Callable
from typing import Annotated, Any, Final, NamedTuple

from fastapi import Depends, Request, Response
from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import FormData

from mcpeak_dashboard import live
from mcpeak_dashboard.editing.card import Card, is_look
from mcpeak_dashboard.editing.draft import insert
from mcpeak_dashboard.editing.editor import Editor
from mcpeak_dashboard.editing.editors import Editors
from mcpeak_dashboard.editing.view import View
from mcpeak_dashboard.pages import Refused, render
from mcpeak_recorder.base.errors import UserError

_CARD_FIELD = re.compile(r"([0-9]{1,9})/([\w.]{1,200})", re.ASCII)


class Clash(NamedTuple):
    """Typing that would have replaced a text which its page never showed."""

    control: str
    mine: str
    card: Card | None
    field: str


class Visit[E: Editor]:
    def __init__(self, request: Request, editor: E, fields: dict[str, str], form: FormData) -> None:
        self.request = request
        self.editors: Editors = request.app.state.editors
        self.editor: Final = editor
        self.folder = editor.folder
        self.draft = editor.draft
        self.view = View(editor, fields)
        self.fields = fields
        self.form = form
        self._is_behind = self._version("seen") != editor.draft.version

    def card(self, id: int) -> Card:
        if card := self.draft.find(id):
            return card
        raise Refused(self.draw(toast="That card was deleted in another tab.", tone="warning"))

    def require_current(self) -> None:
        """For an action that could take away what its page has not shown."""
        if self._is_behind:
            toast = "Nothing was done: another tab had changed this. Here is how it stands now."
            raise Refused(self.draw(toast=toast, tone="warning", dialog=""))

    def require_sound(self, refusal: str, *cards: Card) -> None:
        """Show each problem at its field, if these cards, or else any, have one."""
        if card := self.view.flag_problems(refusal, list(cards) or self.draft.all_cards):
            focus = f"#card-{card.id} :is([aria-invalid=true], [data-invalid])"
            raise Refused(self.draw(focus, dialog=""))

    def render(self, template: str, **context: Any) -> Response:
        return render(self.request, template, **self._context(), **context)

    def draw(self, focus: str = "", **context: Any) -> Response:
        screen = self.editor.screen
        return live.redraw(self.request, screen, focus=focus, **self._context(), **context)

    def show(self, card: Card, field: str = "open", **context: Any) -> Response:
        self.view.reveal(card)
        return self.draw(f'[name="{card.id}/{field}"]', **context)

    def add(self, card: Card, field: str, position: int | None = None) -> Response:
        position = len(self.draft.cards[card.kind]) if position is None else position
        self.draft.change("add", insert(card.kind, position, [card]))
        return self.show(card, field)

    def take_entries(self) -> None:
        for name, text in live.entered_fields(self.form).items():
            if name == "q":
                self.view.search(text)
            elif name == "file" and not self.draft.digest:
                self.draft.rename(text)
            else:
                self.fields[name] = text
        if clashes := self._take_typing():
            raise Refused(self.draw(dialog="editing/clash.html", clashes=clashes))

    def _take_typing(self) -> list[Clash]:
        edits: dict[int, dict[str, str | None]] = defaultdict(dict)
        clashes = []
        for name, typed in self.form.multi_items():
            if not (entry := _CARD_FIELD.fullmatch(name)):
                continue
            id, field, text = int(entry[1]), entry[2], str(typed)
            card = self.draft.find(id)
            if card and not card.accepts(field):
                card = None
            if card and card.fields.get(field) == text:
                continue
            began = self._version(f"since/{name}" if f"since/{name}" in self.form else "seen")
            if card and (is_look(field) or not self.draft.was_edited_since(began, id, field)):
                edits[id][field] = text
            elif not is_look(field):
                clashes.append(Clash(name, text, card, field))
        for id, texts in edits.items():
            steps = self.editor.steps_for_typing(self.card(id), texts)
            self.draft.change("edit", *steps, typed_in=(id, texts.keys()))
        return clashes

    def _version(self, name: str) -> int:
        text = str(self.form.get(name, ""))
        return int(text) if text.isdecimal() and len(text) < 19 else -1

    def _context(self) -> dict[str, Any]:
        at = f"drafts/{self.draft.id}"
        return {"editor": self.editor, "draft": self.draft, "view": self.view, "at": at}


async def _editors(request: Request) -> Editors:
    editors: Editors = request.app.state.editors
    return editors


AllEditors = Annotated[Editors, Depends(_editors)]


def visiting[E: Editor](kind: type[E]) -> Any:
    """The dependency that gives a Visit, with the draft locked and the typing taken."""

    async def visit(
        request: Request, editors: AllEditors, draft: str, form: live.Posted
    ) -> AsyncIterator[Visit[E]]:
        editor = await run_in_threadpool(editors.get, draft)
        if not isinstance(editor, kind):
            raise UserError(f"This draft is no {kind.format.name}.")
        async with editor.lock:
            visit = Visit(request, editor, live.held_fields(form), form)
            visit.take_entries()
            yield visit

    return Depends(visit, scope="function")


Visiting = Annotated[Visit[Editor], visiting(Editor)]


async def whole_page[E: Editor](
    request: Request, kind: type[E], file: str, draft: str, draw: Callable[[Visit[E]], Response]
) -> Response:
    """Open a file or draft, and draw it with the view that its address gives."""
    editors: Editors = request.app.state.editors
    editor = await run_in_threadpool(
        lambda: editors.get(draft) if draft else editors.open(kind, file)
    )
    if not isinstance(editor, kind):
        raise UserError(f"This draft is no {kind.format.name}.")
    async with editor.lock:
        await run_in_threadpool(editor.follow_file)
    visit = Visit(request, editor, {}, FormData())
    visit.view.search(request.query_params.get("q", ""))
    visit.fields |= {
        n: text for n, text in request.query_params.items() if n not in ("file", "draft")
    }
    async with editor.lock:
        return await run_in_threadpool(draw, visit)
