"""Rules about the answers in a recording."""

import re
from collections.abc import Iterator
from string import ascii_uppercase
from typing import Any

from mcpeak.generate.cases import objects_in
from mcpeak.lint.findings import Finding
from mcpeak_recorder import Recording
from mcpeak_recorder.base import jsontext

MAX_ANSWER_CHARACTERS = 50_000
MAX_BASE64_CHARACTERS = 1_000

_PREFIXES = {"tools/call": "", "resources/read": "resource ", "prompts/get": "prompt "}
# Line breaks, raw or escaped in JSON, do not end a run.
_RUN = re.compile(r"(?<![A-Za-z0-9+/_-])(?:[A-Za-z0-9+/_-]{60,}+(?:\r?\n|(?:\\r)?\\n)?)+")


def answer_findings(recording: Recording) -> Iterator[Finding]:
    """The worst answer of each tool, resource and prompt."""
    sizes: dict[str, int] = {}
    encoded: dict[str, int] = {}
    for interaction in recording.all_interactions():
        operation = interaction.operation
        text = _text_of(interaction.result or {})
        if operation.method not in _PREFIXES or len(text) <= MAX_BASE64_CHARACTERS:
            continue
        subject = _PREFIXES[operation.method] + operation.name
        sizes[subject] = max(sizes.get(subject, 0), len(text))
        runs = (len(run) for run in _RUN.findall(text) if _looks_encoded(run))
        encoded[subject] = max([encoded.get(subject, 0), *runs])
    for tool, size in sizes.items():
        if encoded[tool] > MAX_BASE64_CHARACTERS:
            reason = f"An answer has {encoded[tool]:,} characters of base64, which no model reads."
            yield Finding("base64-answer", tool, reason)
        if size > MAX_ANSWER_CHARACTERS:
            reason = f"An answer of {size:,} characters crowds out an agent's context."
            yield Finding("oversized-answer", tool, reason)


def _text_of(answer: dict[str, Any]) -> str:
    """What a model is given to read."""
    in_messages = [message.get("content") for message in objects_in(answer.get("messages"))]
    blocks = objects_in(answer.get("content") or answer.get("contents") or in_messages)
    holders = objects_in([block.get("resource", block) for block in blocks])
    texts = [str(holder["text"]) for holder in holders if "text" in holder]
    return "\n".join(texts) if blocks else jsontext.compact(answer.get("structuredContent"))


def _looks_encoded(run: str) -> bool:
    """Unlike a ruler of dashes, a column of hashes or a list of paths."""
    return (
        len(run) > MAX_BASE64_CHARACTERS
        and len(set(run)) > 30
        and sum(map(run.count, ascii_uppercase)) * 5 > len(run)
    )
