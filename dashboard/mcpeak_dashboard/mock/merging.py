"""Bringing tools and responses from a recording or a server into a draft."""

from typing import Any

from mcpeak_dashboard.editing.draft import Step, insert, rewrite
from mcpeak_dashboard.mock.cards import ResponseCard
from mcpeak_dashboard.mock.editor import MockEditor
from mcpeak_recorder.base.plural import plural


def add_answers(editor: MockEditor, document: dict[str, Any], source: str) -> str:
    """Add what the draft lacks, and say what that was."""
    draft, review = editor.draft, editor.review
    claims = {card.claim for card in review.responses}
    new_tools = (tool for tool in document["tools"] if tool["name"] not in review.declared)
    tools = draft.new_cards("tools", new_tools)
    offered = [
        ResponseCard.read(draft.new_id(), one, source=source) for one in document["responses"]
    ]
    responses = [card for card in offered if not claims or card.claim not in claims]
    responses[:1] = [card.edited({"open": "on"}) for card in responses[:1]]
    if not tools and not responses:
        return "The mock already answers these calls."
    draft.change(
        "import",
        insert("tools", len(review.tools), tools),
        insert("responses", len(review.responses), responses),
    )
    known = len(offered) - len(responses)
    added = f"Added {plural(len(tools), 'tool')} and {plural(len(responses), 'response')}."
    return f"{added} The mock already answered {plural(known, 'call')}." if known else added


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
