"""Bringing tools and responses from a recording or a server into a draft."""

from collections.abc import Sequence
from typing import Any

from mcpeak.export.source import Exported
from mcpeak_dashboard.editing.card import Card
from mcpeak_dashboard.editing.draft import Step, insert, rewrite
from mcpeak_dashboard.mock.cards import MOCK, DeclaringCard, ResponseCard
from mcpeak_dashboard.mock.editor import MockEditor
from mcpeak_recorder.base.plural import plural


def add_answers(editor: MockEditor, exported: Exported, source: str) -> str:
    """Add what the draft lacks, and say what that was. `source` goes on each new response."""
    draft, review, document = editor.draft, editor.review, exported.document
    editor.notes = exported.notes
    claims = {card.claim for card in review.responses}
    offered = [
        ResponseCard.read(draft.new_id(), one, source=source) for one in document["responses"]
    ]
    responses = [card for card in offered if not claims or card.claim not in claims]
    responses[:1] = [card.edited({"open": "on"}) for card in responses[:1]]
    steps, counts = [], []
    for card in MOCK.lists:
        new: Sequence[Card] = responses
        if issubclass(card, DeclaringCard):
            key, known = card.declaration.key, review.named[card.kind]
            values = (value for value in document.get(card.kind, ()) if value[key] not in known)
            new = draft.new_cards(card.kind, values)
        if new or card.kind in ("tools", "responses"):
            counts.append(plural(len(new), card.noun))
        if new:
            steps.append(insert(card.kind, len(draft.cards[card.kind]), new))
    if not steps:
        return "The mock already answers these calls."
    draft.change("import", *steps, rewrite(draft.head, _top_keys(draft.head.value, document)))
    added = f"Added {', '.join(counts[:-1])} and {counts[-1]}."
    if repeated := len(offered) - len(responses):
        return f"{added} The mock already answered {plural(repeated, 'call')}."
    return added


def _top_keys(own: dict[str, Any], document: dict[str, Any]) -> dict[str, Any]:
    """The new responses may need the export's aliases, beside those that the mock has."""
    top = {key: document[key] for key in ("instructions", "unique", "salts") if key in document}
    for key in top.keys() & own.keys():
        both = isinstance(top[key], list) and isinstance(own[key], list)
        top[key] = own[key] + [v for v in top[key] if v not in own[key]] if both else own[key]
    return own | top


def adopt_tools(editor: MockEditor, tools: list[dict[str, Any]]) -> str:
    """A tool of the same name takes the server's version. Say what happened."""
    draft, declared = editor.draft, editor.review.declared
    added = draft.new_cards("tools", (tool for tool in tools if tool["name"] not in declared))
    steps: list[Step] = [
        rewrite(declared[tool["name"]], tool)
        for tool in tools
        if tool["name"] in declared and declared[tool["name"]].value != tool
    ]
    if not steps and not added:
        return "The mock already has the server's tools."
    draft.change("import", *steps, insert("tools", len(editor.review.tools), added))
    return f"Added {plural(len(added), 'tool')}" + (f" and updated {len(steps)}." if steps else ".")
