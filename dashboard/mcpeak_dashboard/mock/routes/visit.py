"""What each request of the editor shares: it brings the latest typing, and gets the screen back."""

from collections.abc import AsyncIterator
from typing import Annotated, Any

from fastapi import Depends, Request, Response
from starlette.datastructures import FormData

from mcpeak.files import MAX_FILE_BYTES
from mcpeak_dashboard.folder import Folder, stem_of
from mcpeak_dashboard.mock.cards import Card
from mcpeak_dashboard.mock.contract import findings_in, suite_file
from mcpeak_dashboard.mock.editor import Editor
from mcpeak_dashboard.mock.editors import Editors
from mcpeak_dashboard.mock.entries import take_entries
from mcpeak_dashboard.mock.serving import client_setups
from mcpeak_dashboard.pages import render
from mcpeak_recorder.base.errors import UserError
from mcpeak_recorder.store.reader import is_recording

MAX_FORM_FIELDS = 200_000


class Visit:
    def __init__(self, request: Request, editor: Editor, form: FormData | None = None) -> None:
        self.request = request
        self.folder: Folder = request.app.state.folder
        self.editors: Editors = request.app.state.editors
        self.editor = editor
        self.draft = editor.draft
        self.form = form or FormData()

    def card(self, id: int) -> Card:
        if card := self.draft.find(id):
            return card
        raise UserError("That card was deleted.", "Reload the page to see the current cards.")

    def text(self, name: str) -> str:
        return str(self.form.get(name, ""))

    def recordings(self) -> list[str]:
        """The last one used comes first, then one named like the mock; broken ones come last."""
        last, stem = self.editor.fields.get("recording"), stem_of(self.draft.file)
        broken = {file.name: not is_recording(file.path) for file in self.folder.find("recording")}
        return sorted(broken, key=lambda name: (broken[name], name != last, stem_of(name) != stem))

    def render(self, template: str, **context: Any) -> Response:
        return render(
            self.request,
            f"mock/{template}",
            editor=self.editor,
            draft=self.draft,
            at=f"mock/drafts/{self.draft.id}",
            is_stale=self.editors.is_stale,
            client_setups=client_setups,
            findings_in=findings_in,
            suite_file=suite_file,
            **context,
        )

    def draw(self, focus: str = "", toast: str = "", **context: Any) -> Response:
        """`focus` is a selector. `dialog` names a template to open; an empty one closes it."""
        response = self.render("update.html", focus=focus, toast=toast, **context)
        response.headers["Entries-Taken"] = "true"
        return response

    def show(self, card: Card, field: str = "open", **context: Any) -> Response:
        self.editor.reveal(card)
        return self.draw(f'[name="{card.id}/{field}"]', **context)

    def refuse_problems(self, refusal: str, *cards: Card) -> Response | None:
        """The screen with each problem at its field, if these cards, or else any, have one."""
        if card := self.editor.show_problems(refusal, list(cards) or self.draft.all_cards):
            return self.draw(f"#card-{card.id} :is([aria-invalid=true], [data-invalid])", dialog="")
        return None


async def _editors(request: Request) -> Editors:
    editors: Editors = request.app.state.editors
    return editors


async def _form(request: Request) -> FormData:
    return await request.form(max_fields=MAX_FORM_FIELDS, max_part_size=MAX_FILE_BYTES)


AllEditors = Annotated[Editors, Depends(_editors)]
Posted = Annotated[FormData, Depends(_form)]


async def _visit(
    request: Request, editors: AllEditors, draft: str, form: Posted
) -> AsyncIterator[Visit]:
    editor = editors.get(draft)
    async with editor.lock:
        take_entries(editor, ((name, str(text)) for name, text in form.multi_items()))
        yield Visit(request, editor, form)


Visiting = Annotated[Visit, Depends(_visit, scope="function")]
