"""Exporting into an existing definition.

An export notes a fingerprint of each part that it wrote. A part that no longer has it was edited
by hand, and stays.
"""

import hashlib
from collections.abc import Iterator
from typing import Any

from mcpeak.export.source import Exported
from mcpeak.export.states import flow_name
from mcpeak.mock.definition import Definition, targets_of
from mcpeak.mock.responses import BODY_KEYS, claim_of, registered_arguments, slot, subject_of
from mcpeak.mock.state import flows_as_json, flows_in
from mcpeak.problems import preview
from mcpeak.protocol.revisions import Json
from mcpeak_recorder.base.canonical import canonical

FINGERPRINTS = "exported"
_LISTS = {
    "tools": "name",
    "resources": "uri",
    "resourceTemplates": "uriTemplate",
    "prompts": "name",
    "responses": "",
}
# Half of one answer and half of another would be neither.
_ANSWER_KEYS = frozenset(
    (*BODY_KEYS, "text", "blob", "isError", "sequence", "fault", "template", "ifDeclined")
)
_IDENTIFYING_KEYS = frozenset(("tool", "resource", "prompt", "complete", "args", "argsInclude"))


def with_fingerprints(document: Json) -> Json:
    prints = {
        _identity(key, card): _fingerprint(card) for key in _LISTS for card in document.get(key, ())
    }
    return document | {FINGERPRINTS: {_identity("", {}): _fingerprint(_top(document))} | prints}


def merged(existing: Json, exported: Json, subject: str = "The merged definition") -> Exported:
    """Both must be valid. Raises `InvalidFile` where hand edits do not fit the new export."""
    return _Merge(existing, with_fingerprints(_apart_from(existing, exported))).result(subject)


class _Merge:
    def __init__(self, existing: Json, exported: Json) -> None:
        self._existing, self._exported = existing, exported
        earlier = existing.get(FINGERPRINTS)
        self._earlier: Json = earlier if isinstance(earlier, dict) else {}
        self._marks: Json = self._earlier | exported[FINGERPRINTS]
        self._flows = {
            flow for card in exported["responses"] for flow in flows_in(card.get("state"))
        }
        self._notes: list[str] = []

    def result(self, subject: str) -> Exported:
        existing, exported = self._existing, self._exported
        document = existing | self._card("", _top(existing), _top(exported))
        for key in _LISTS:
            if key in exported:
                document[key] = list(self._cards(key))
        if unique := [*existing.get("unique", ()), *exported.get("unique", ())]:
            document["unique"] = list(dict.fromkeys(unique))
        if salts := [*existing.get("salts", ()), *exported.get("salts", ())]:
            document["salts"] = list(dict.fromkeys(salts))
        document[FINGERPRINTS] = self._marks
        self._drop_superseded(document)
        Definition(document).require_valid(subject)
        return Exported(document, self._notes)

    def _cards(self, key: str) -> Iterator[Json]:
        new = {_identity(key, card): card for card in self._exported[key]}
        for card in self._existing.get(key, ()):
            update = None if "times" in card else new.pop(_identity(key, card), None)
            yield self._card(key, card, update) if update else card
        for identity, card in new.items():
            # A response needs its tool or prompt, so only responses stay deleted.
            if identity in self._earlier and key == "responses":
                self._notes.append(f"{_describe(key, card)} stays deleted.")
            else:
                yield card

    def _card(self, key: str, old: Json, new: Json) -> Json:
        written = str(self._earlier.get(_identity(key, old), "")).split()
        old_parts, new_parts = _parts(old), _parts(new)
        card = old.copy()
        for part in old_parts | new_parts:
            before, after = old_parts.get(part, {}), new_parts.get(part, {})
            if canonical(before) == canonical(after) or _is_unknown(after):
                continue
            if before:
                is_untouched = _mark(part, before) in written or _is_unknown(before)
            else:
                is_untouched = not any(mark.startswith(_digest(part, 3)) for mark in written)
            if not is_untouched:
                if after:
                    self._notes.append(f"Kept your {part} of {_describe(key, old)}.")
                continue
            if part == "nextState":
                after = self._next_state(before, after)
                self._marks[_identity(key, old)] += f" {_mark(part, after)}" if after else ""
            card = {k: v for k, v in card.items() if k not in before or k in after} | after
        return card

    def _next_state(self, before: Json, after: Json) -> Json:
        """A write goes on moving the flows that the new export knows nothing of."""
        earlier = flows_in(before.get("nextState"))
        flows = {flow: name for flow, name in earlier.items() if flow not in self._flows}
        flows.update(flows_in(after.get("nextState")))
        return {"nextState": flows_as_json(flows)} if flows else {}

    def _drop_superseded(self, document: Json) -> None:
        """Untouched answers in states that the new export has replaced, or no longer leads to."""
        stateful = {_asked(card) for card in self._exported["responses"] if "state" in card}
        recorded = {_asked(card) for card in self._exported["responses"]}
        entered = {
            pair
            for card in document["responses"]
            if _asked(card) in recorded
            for pair in targets_of(card)
        }

        def is_answered_anew(card: Json) -> bool:
            was_in_its_state = not entered.isdisjoint(flows_in(card.get("state")).items())
            return _asked(card) in (recorded if was_in_its_state else stateful)

        def is_stale(card: Json) -> bool:
            identity = _identity("responses", card)
            written = str(self._earlier.get(identity, "")).split()
            is_untouched = set(_fingerprint(card).split()).issubset(written)
            return "state" in card and is_untouched and identity not in self._exported[FINGERPRINTS]

        def drop(indices: set[Any]) -> None:
            kept = []
            for index, card in enumerate(document["responses"]):
                if index in indices and is_stale(card):
                    del document[FINGERPRINTS][_identity("responses", card)]
                    self._notes.append(
                        f"Removed {_describe('responses', card)}, which is outdated."
                    )
                else:
                    kept.append(card)
            document["responses"] = kept

        drop({i for i, card in enumerate(document["responses"]) if is_answered_anew(card)})
        drop({problem.path[1] for problem in Definition(document).unreachable})


def _apart_from(existing: Json, exported: Json) -> Json:
    """Name the export's one flow, where the definition uses its main flow for other calls."""
    ours, theirs = (
        {_asked(card): card for card in document.get("responses", ()) if _in_main_flow(card)}
        for document in (exported, existing)
    )
    if not ours or not theirs or ours.keys() & theirs.keys():
        return exported
    first = next(iter(ours.values()))
    flow = flow_name(subject_of(first)[1], registered_arguments(first))

    def renamed(card: Json) -> Json:
        states = {key: {flow: card[key]} for key in ("state", "nextState") if key in card}
        steps = {"sequence": list(map(renamed, card["sequence"]))} if "sequence" in card else {}
        return card | states | steps

    return exported | {"responses": list(map(renamed, exported["responses"]))}


def _in_main_flow(response: Json) -> bool:
    return isinstance(response.get("state"), str)


def _asked(response: Json) -> object:
    return subject_of(response), claim_of(response)


def _top(document: Json) -> Json:
    return {key: document[key] for key in ("instructions",) if key in document}


def _parts(card: Json) -> dict[str, Json]:
    parts: dict[str, Json] = {}
    for key, value in card.items():
        if key not in _IDENTIFYING_KEYS:
            parts.setdefault("answer" if key in _ANSWER_KEYS else key, {})[key] = value
    return parts


def _is_unknown(part: Json) -> bool:
    """A resource or prompt that was listed, and never read."""
    return part in ({"text": None}, {"messages": None})


def _identity(key: str, card: Json) -> str:
    name = [*subject_of(card), slot(card)] if key == "responses" else card.get(_LISTS.get(key, ""))
    return _digest([key, name], 12)


def _fingerprint(card: Json) -> str:
    return " ".join(sorted(_mark(part, value) for part, value in _parts(card).items()))


def _mark(part: str, value: Json) -> str:
    return _digest(part, 3) + _digest(value, 7)


def _digest(value: object, length: int) -> str:
    return hashlib.sha256(canonical(value).encode()).hexdigest()[:length]


def _describe(key: str, card: Json) -> str:
    if key != "responses":
        return str(card[_LISTS[key]]) if key else "the server"
    state = f" in {preview(card['state'], 60)}" if "state" in card else ""
    return f"the response to {subject_of(card)[1]} {preview(registered_arguments(card), 60)}{state}"
