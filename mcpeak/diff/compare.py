"""Compares two of: a recording, a mock definition, a live server."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from typing import Any

from mcpeak.diff.answers import masked
from mcpeak.diff.changes import HEADINGS, Diff
from mcpeak.diff.declarations import declaration_changes
from mcpeak.diff.traffic import Traffic
from mcpeak.files import load_json
from mcpeak_recorder import (
    LATER_TOOLS,
    Recording,
    Redactor,
    ServerDescription,
    Settings,
    is_recording,
    open_redacted,
)
from mcpeak_recorder.base.errors import UserError
from mcpeak_recorder.base.plural import plural
lazy from mcpeak.model.target import Target
lazy from mcpeak.protocol.client.client import START_SECONDS, connect
lazy from mcpeak.target_secrets import redactor_for

_LISTS = {"resources": "resources", "resource_templates": "resources", "prompts": "prompts"}
"""The capability that offers each."""
_MOST_NAMED = 10


@dataclass(frozen=True, kw_only=True, slots=True)
class Version:
    """One side of a comparison. Its description is redacted already."""

    name: str
    server: ServerDescription
    recording: Recording | None = None


@contextmanager
def open_version(path: str, settings: Settings) -> Iterator[Version]:
    """From a recording or a mock definition."""
    if path.endswith(".json") and not is_recording(path):
        yield described(path, _defined(path), Redactor(settings))
        return
    with open_redacted(path, settings) as recording:
        recording.require_ours("compared")
        yield Version(name=path, server=recording.server, recording=recording)


def live_version(
    target: Target, settings: Settings, *, era: str = "auto", timeout: float | None = None
) -> Version:
    redactor = redactor_for(target, settings)
    with connect(target, era=era, timeout=timeout or START_SECONDS, redactor=redactor) as client:
        return described("the server", client.describe(), redactor)


def described(name: str, server: ServerDescription, redactor: Redactor) -> Version:
    """Redacted as a recording would have it, so that the two can be equal."""
    parts = {key: redactor.value(value) for key, value in asdict(server).items()}
    return Version(name=name, server=ServerDescription(**parts))


def compare(old: Version, new: Version) -> Diff:
    before, after = _comparable(_beside(old, new)), _comparable(_beside(new, old))
    changes = list(declaration_changes(before, after))
    notes = [*_unlisted(old.name, before, after), *_unlisted(new.name, after, before)]
    if old.recording and new.recording:
        traffic = Traffic(old.recording, new.recording)
        changes += traffic.changes()
        notes += _unpaired(old.name, traffic.only_old) + _unpaired(new.name, traffic.only_new)
    elif old.recording or new.recording:
        notes.append("APIs and answers are compared only between two recordings.")
    order = list(HEADINGS)
    changes.sort(key=lambda change: order.index(change.severity))
    return Diff(old=old.name, new=new.name, changes=changes, notes=notes)


def _beside(version: Version, other: Version) -> ServerDescription:
    """Without the tools that a call brought out, unless the other side had such a call too."""
    if _later_tools(other):
        return version.server
    unseen = _later_tools(version) - {tool.get("name") for tool in other.server.tools}
    tools = [tool for tool in version.server.tools if tool.get("name") not in unseen]
    return replace(version.server, tools=tools)


def _later_tools(version: Version) -> set[str]:
    return set(version.recording.facts.get(LATER_TOOLS, ())) if version.recording else set()


def _defined(path: str) -> ServerDescription:
    definition: Any = load_json(path, "mock definition")
    if not (isinstance(definition, dict) and definition.keys() & {"tools", "resources", "prompts"}):
        raise UserError(
            f"{path} declares no tools, resources or prompts.",
            "Name a mock definition or a recording.",
        )
    instructions = definition.get("instructions")
    return ServerDescription(
        instructions=instructions if isinstance(instructions, str) else "",
        tools=_declared(definition, "tools"),
        resources=_declared(definition, "resources"),
        resource_templates=_declared(definition, "resourceTemplates"),
        prompts=_declared(definition, "prompts"),
    )


def _declared(definition: dict[str, Any], key: str) -> list[dict[str, Any]]:
    """Without what a mock answers with."""
    cards = definition.get(key)
    return [
        {name: value for name, value in card.items() if name not in ("text", "blob", "messages")}
        for card in (cards if isinstance(cards, list) else ())
        if isinstance(card, dict)
    ]


def _comparable(server: ServerDescription) -> ServerDescription:
    """What a server's capabilities do not offer is known to be empty."""
    parts = masked(asdict(server))
    if server.capabilities:
        parts["instructions"] = parts["instructions"] or ""
        for key, capability in _LISTS.items():
            if parts[key] is None and capability not in server.capabilities:
                parts[key] = []
    return ServerDescription(**parts)


def _unlisted(name: str, server: ServerDescription, other: ServerDescription) -> list[str]:
    keys = [key for key in _LISTS if getattr(server, key) is None and getattr(other, key)]
    return [f"{name} does not list its {key.replace('_', ' ')}." for key in keys]


def _unpaired(name: str, subjects: list[str]) -> list[str]:
    if not (distinct := list(dict.fromkeys(subjects))):
        return []
    more = f" and {len(distinct) - _MOST_NAMED:,} more" if len(distinct) > _MOST_NAMED else ""
    listed = ", ".join(distinct[:_MOST_NAMED]) + more
    return [f"Only {name} has {plural(len(subjects), 'call')}, of {listed}."]
