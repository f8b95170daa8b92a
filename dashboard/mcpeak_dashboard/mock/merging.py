"""Bringing tools and responses from a recording or a server into a draft."""

from typing import Any

from mcpeak_dashboard.mock.cards import ResponseCard, ToolCard
from mcpeak_dashboard.mock.draft import Draft, Step, edit, insert
from mcpeak_recorder.base.plural import plural


def add_answers(draft: Draft, document: dict[str, Any], source: str, undo: str = "") -> str:
    """Add what the draft lacks, and say what that was."""
    names, claims = {c["name"] for c in draft.tools}, {c.claim for c in draft.responses}
    tools = draft.new_cards("tools", (t for t in document["tools"] if t["name"] not in names))
    offered = [
        ResponseCard.read(draft.new_id(), one, source=source) for one in document["responses"]
    ]
    responses = [card for card in offered if not claims or card.claim not in claims]
    responses[:1] = [card.edited({"open": "on"}) for card in responses[:1]]
    if not tools and not responses:
        return "The mock already answers these calls."
    draft.change(
        insert("tools", len(draft.tools), tools),
        insert("responses", len(draft.responses), responses),
        undo=undo,
    )
    known = len(offered) - len(responses)
    added = f"Added {plural(len(tools), 'tool')} and {plural(len(responses), 'response')}."
    return f"{added} The mock already answered {plural(known, 'call')}." if known else added


def adopt_tools(draft: Draft, tools: list[dict[str, Any]]) -> str:
    """A tool of the same name takes the server's version. Say what happened."""
    declared = {str(card["name"]): card for card in draft.tools}
    steps: list[Step] = []
    added = []
    for card in (ToolCard.read(draft.new_id(), tool) for tool in tools):
        if (old := declared.get(card["name"])) is None:
            added.append(card)
        elif old.value != card.value:
            steps.append(edit(old, dict.fromkeys(old.fields) | card.fields))
    if not steps and not added:
        return "The mock already has the server's tools."
    draft.change(*steps, insert("tools", len(draft.tools), added), undo="import")
    return f"Added {plural(len(added), 'tool')}" + (f" and updated {len(steps)}." if steps else ".")
