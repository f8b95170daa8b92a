"""Taking what was typed on the screen into the draft."""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress

from mcpeak_dashboard.mock.cards import Card, ToolCard
from mcpeak_dashboard.mock.draft import Draft, Step, edit
from mcpeak_dashboard.mock.editor import Editor
from mcpeak_recorder.base.errors import UserError

_CARD_FIELD = re.compile(
    r"([0-9]{1,9})/(\w+|row\.[0-9]{1,4}\.(?:name|type|required|description|removed))"
)


def take_entries(editor: Editor, entries: Iterable[tuple[str, str]]) -> None:
    """An entry is named `CARD/FIELD` or `screen/FIELD`."""
    edits: dict[int, dict[str, str | None]] = defaultdict(dict)
    for name, text in entries:
        if field := _CARD_FIELD.fullmatch(name):
            edits[int(field[1])][field[2]] = text
        elif name.startswith("screen/"):
            _set_screen_field(editor, name.removeprefix("screen/"), text)
    for id, texts in edits.items():
        card = editor.draft.find(id)
        if card and (changed := {name: text for name, text in texts.items() if card[name] != text}):
            editor.draft.change(*_steps(editor.draft, card, changed))


def _set_screen_field(editor: Editor, name: str, text: str) -> None:
    if name == "q":
        editor.search(text)
    elif name == "file" and not editor.draft.digest:
        editor.draft.file = text
        editor.draft.change()
    elif name == "asking" and (form := editor.form):
        with suppress(UserError):
            editor.fields |= form.filled(form.arguments())
    editor.fields[name] = text


def _steps(draft: Draft, card: Card, edits: dict[str, str | None]) -> list[Step]:
    # A field that was shown for its problem must not fold away once that is fixed.
    if edits.keys() & {"outputSchema", "delayMs", "more"}:
        edits |= {"extra": "on"}
    if not isinstance(card, ToolCard):
        return [edit(card, edits)]
    if "inputSchema" in edits:
        edits = dict.fromkeys(card.row_edits) | edits | {"view": "json"}
    steps = [edit(card, edits)]
    return steps + _renaming(draft, card, edits["name"] or "") if "name" in edits else steps


def _renaming(draft: Draft, tool: Card, name: str) -> list[Step]:
    """Responses follow their tool, but wait while its name is empty or that of another."""
    old = tool["known_as"] or tool["name"]
    others = {card["known_as"] or card["name"] for card in draft.tools if card.id != tool.id}
    followers = [card for card in draft.responses if card["tool"] == old and old not in others]
    taken = others | {card["tool"] for card in draft.responses if card["tool"] != old}
    if not old or not followers:
        return [edit(tool, {"known_as": None})]
    if not name or name in taken:
        return [edit(tool, {"known_as": old})]
    return [edit(tool, {"known_as": None}), *(edit(card, {"tool": name}) for card in followers)]
