"""A regression suite from a server's real calls."""

import logging
import math
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from mcpeak.export import names
from mcpeak.export.calls import Answered, answered_calls, has_one_text, left_out
from mcpeak.export.expectations import content_assertions
from mcpeak.export.flows import Flows, Origin
from mcpeak.export.second_run import SecondRun
from mcpeak.export.source import Exported, Source, nothing_to_export, read_recording
from mcpeak.generate.cases import Ids, is_destructive, named_tools, objects_in, slug
from mcpeak.mock.aliases import whole_words
from mcpeak.mock.responses import ELICIT, RESOURCE, SAMPLE, TOOL
from mcpeak.model import references
from mcpeak.model.suite import DEFAULT_TIMEOUT_MS, Assertion, Case, Step, Suite
from mcpeak.problems import preview
from mcpeak.protocol.revisions import Json, member
from mcpeak_recorder import Operation, Recording, holds_placeholder
from mcpeak_recorder.base.jsonpath import JsonPath, leaves

type Replay = Callable[[Sequence[Case]], Iterable[Sequence[Json | str]]]
"""Runs cases against the server in replay. Each step gives its redacted result, or its fault."""

_MAX_LISTED = 20
_CLIENT_KEYS = {ELICIT: "elicitation", SAMPLE: "sampling"}
_UNIQUE = references.reference(references.UNIQUE)

log = logging.getLogger(__name__)


def suite_from_recording(
    recording: Recording,
    ids: Collection[int] | None = None,
    *,
    suite_id: str = "regression",
    replay: Replay | None = None,
    include_destructive: bool = False,
) -> Exported:
    """Always a valid suite. `include_destructive` lets the replay call such tools."""
    source, case_ids = read_recording(recording, ids), Ids()
    cases = list(_listing_cases(source, case_ids))
    writer = _CaseWriter(source, case_ids)
    tools = named_tools(source.server.tools)
    called = {call.name for call in writer.calls if call.kind == TOOL}
    destructive = {name for name in called if is_destructive(tools.get(name, {}))}
    if destructive:
        writer.notes.append(f"The suite calls destructive tools: {', '.join(sorted(destructive))}.")
    if replay and destructive and not include_destructive:
        writer.notes.append("Those were not replayed; --include-destructive does that.")
    if replay:
        writer.loosen(replay, withheld=set() if include_destructive else destructive)
    cases += writer.cases()
    if not cases:
        raise nothing_to_export()
    suite = Suite(id=suite_id, name=suite_id, cases=cases)
    return Exported(suite.to_json(), list(dict.fromkeys(writer.notes)))


class ExportedCases(NamedTuple):
    cases: list[Case]
    notes: list[str]
    interactions: dict[str, list[int]]
    """The ids of those that each case was made from."""


def cases_from(
    source: Source, *, as_one_flow: bool = False, taken_ids: Iterable[str] = ()
) -> ExportedCases:
    """The cases for these interactions alone, and notes on them."""
    writer = _CaseWriter(source, Ids(taken_ids), as_one_flow)
    return ExportedCases(writer.cases(), list(dict.fromkeys(writer.notes)), writer.interactions)


def _listing_cases(source: Source, ids: Ids) -> Iterator[Case]:
    server = source.server
    if tools := named_tools(server.tools):
        exist = [Assertion(type="toolExists", expected=tool) for tool in tools]
        step = Step(operation=Operation(method="tools/list"), assertions=exist)
        yield Case(id=ids.take("listed"), name="The tools are listed", steps=[step])
    lists = [
        ("resources", "resources/list", "uri", server.resources),
        (
            "resource templates",
            "resources/templates/list",
            "uriTemplate",
            server.resource_templates,
        ),
        ("prompts", "prompts/list", "name", server.prompts),
    ]
    for what, method, key, listed in lists:
        named = [each[key] for each in objects_in(listed) if isinstance(each.get(key), str)]
        steady = [name for name in named if name and not holds_placeholder(name)][:_MAX_LISTED]
        if steady:
            listed_too = [Assertion(type="textContains", expected=name) for name in steady]
            step = Step(operation=Operation(method=method), assertions=listed_too)
            yield Case(id=ids.take(slug(what)), name=f"The {what} are listed", steps=[step])


class _CaseWriter:
    def __init__(self, source: Source, ids: Ids, as_one_flow: bool = False) -> None:
        self.notes: list[str] = []
        self.interactions: dict[str, list[int]] = {}
        self.calls = answered_calls(source, self.notes)
        self._uniques = source.uniques
        self._flows = Flows(self.calls)
        self._second_run = SecondRun(self._flows)
        self._replayed: dict[int, Json] = {}
        self._saved: dict[Origin, str] = {}
        self._saves: dict[int, Json] = {}
        self._names = Ids([references.UNIQUE])
        spans = [range(len(self.calls))] if as_one_flow and self.calls else self._spans()
        # Replay prefers the answers that were recorded under the same case id.
        self._cases = {ids.take(self._stem(self.calls[span[0]])): span for span in spans}

    def loosen(self, replay: Replay, withheld: Collection[str]) -> None:
        chosen = {
            id: span
            for id, span in self._cases.items()
            if all(self.calls[position].name not in withheld for position in span)
        }
        cases = [
            Case(id=id, name=id, steps=[_bare_step(self.calls[each]) for each in span])
            for id, span in chosen.items()
        ]
        for (id, span), outcomes in zip(chosen.items(), replay(cases), strict=True):
            for position, outcome in zip(span, outcomes, strict=False):
                if isinstance(outcome, str):
                    self.notes.append(f"{id} fails in replay: {outcome}")
                else:
                    self._replayed[position] = outcome

    def cases(self) -> list[Case]:
        return [case for id, span in self._cases.items() if (case := self._case(id, span))]

    def _spans(self) -> list[range]:
        """A case runs from a call to the last that depends on it, so no call changes its place."""
        earliest = []
        first_with: dict[object, int] = {}
        for position, call in enumerate(self.calls):
            needed = [origin.position for origin in self._flows.links[position].values()]
            needed += [
                first_with.setdefault(name, position) for name in self._flows.names_in(position)
            ]
            if self._second_run.grows(position) and not isinstance(call.body, str):
                schema = self._second_run.schema(position)
                needed += [leaf.position for _, leaf in leaves(schema) if isinstance(leaf, Origin)]
            if call.interaction.case is not None:
                needed.append(first_with.setdefault(call.case, position))
            earliest.append(min([position, *needed]))
        spans: list[range] = []
        for position, start in enumerate(earliest):
            while spans and spans[-1].stop > start:
                start = min(start, spans.pop().start)
            spans.append(range(start, position + 1))
        return spans

    @staticmethod
    def _stem(call: Answered) -> str:
        return call.interaction.case or slug(call.name)[:60].strip("-")

    def _case(self, id: str, span: range) -> Case | None:
        self._saved, self._names = {}, Ids([references.UNIQUE])
        steps = {position: step for position in span if (step := self._step(id, position))}
        if not steps:
            return None
        self.interactions[id] = [self.calls[position].interaction.id for position in steps]
        first = self.calls[next(iter(steps))]
        name = (
            first.name if first.kind == RESOURCE else f"{first.name} {preview(first.arguments, 60)}"
        )
        if len(steps) > 1:
            called = list(dict.fromkeys(self.calls[position].name for position in steps))
            name = ", ".join(called[:4]) + (" and more" if called[4:] else "")
        spelled = {position: self._in_flow(position, step) for position, step in steps.items()}
        if len(steps) == 1 and not any(references.references_in(list(spelled.values()))):
            return Case(id=id, name=name, steps=list(map(Step.from_json, steps.values())))
        flow = [
            Step.from_json(step | {"save": self._saves.get(position, {})})
            for position, step in spelled.items()
        ]
        return Case(id=id, name=name, steps=flow, is_flow=True)

    def _step(self, case_id: str, position: int) -> Json | None:
        """As JSON, in which an `Origin` stands where a saved value will."""
        call = self.calls[position]
        replayed = self._replayed.get(position)
        if replayed is not None and bool(replayed.get("isError")) != call.failed:
            self.notes.append(
                left_out(call.interaction, "it succeeds at times, and fails at others")
            )
            return None
        if call.error and call.kind == TOOL and not call.is_rejection:
            self.notes.append(
                left_out(call.interaction, "a case cannot expect this JSON-RPC error")
            )
            return None
        step = _bare_step(call).to_json()
        step["assertions"] += self._assertions(case_id, position, replayed)
        return step

    def _assertions(self, case_id: str, position: int, replayed: Json | None) -> list[Json]:
        call = self.calls[position]
        if call.error:
            return content_assertions(call.as_rejection(), []) if call.kind == TOOL else []
        grows = self._second_run.grows(position)
        if grows and not isinstance(call.body, str):
            self.notes.append(f"{case_id} lets {call.name} also give what earlier runs created.")
            kind = "body" if has_one_text(call.result) else "structuredContent"
            schema = self._second_run.schema(position)
            return [{"type": f"{kind}MatchesSchema", "schema": schema}]
        again = self._second_run.answer(position, call.body)
        if grows:
            again = self._second_run.longer_text(position)
        bodies = [again] if again != call.body else []
        assertions = content_assertions(call.result, [replayed] if replayed else [], bodies)
        if not assertions:
            self.notes.append(f"{case_id} checks only that {call.name} ends as it did.")
        elif (bodies or replayed) and assertions != (strict := content_assertions(call.result, [])):
            hidden = set(strict[0].get("ignore", ())) if strict else set()
            varying = [path for path in assertions[0].get("ignore", ()) if path not in hidden]
            what = ", ".join(varying) or "its answer"
            self.notes.append(f"{case_id} is loose about {what}, which differs between runs.")
        return assertions

    def _in_flow(self, position: int, written: Json) -> Json:
        """With references, and with all other braces escaped."""
        call = self.calls[position]
        step: Json = self._with_references(references.escaped(written))
        operation = step["operation"]
        for path, origin in reversed(self._flows.links[position].items()):
            if call.kind != RESOURCE:
                _put(operation["input"], path, self._reference(origin))
            elif origin.text in operation["uri"]:
                head, _, tail = operation["uri"].rpartition(origin.text)
                operation["uri"] = head + self._reference(origin) + tail
        unique = {name: name + _UNIQUE for name in self._flows.names_in(position)}
        if recorded := self._uniques.get(call.case):
            unique[recorded] = _UNIQUE
        for part in (operation, *step["assertions"]):
            keys = part.keys() & {"input", "uri", "expected", "schema"}
            part.update(whole_words({key: part[key] for key in keys}, unique) if unique else {})
        return step

    def _with_references(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._with_references(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._with_references(item) for item in value]
        return self._reference(value) if isinstance(value, Origin) else value

    def _reference(self, origin: Origin) -> str:
        if origin not in self._saved:
            words = names.words_of(names.key_of(origin.path)) or ("id",)
            nouns = sorted(names.nouns_of(self.calls[origin.position].name) - set(words))
            stem = "_".join([*nouns[:1], *words])
            name = self._names.take(stem if re.fullmatch(references.NAME, stem) else "id")
            log.debug("Saving %s from call %s", name, self.calls[origin.position].interaction.id)
            self._saved[origin] = name
            self._saves.setdefault(origin.position, {})[name] = origin.as_saved()
        return references.reference(self._saved[origin])


def _bare_step(call: Answered) -> Step:
    client: Json = {}
    for exchange in call.interaction.exchanges:
        if exchange.result is None:
            continue
        if roots := objects_in(member(exchange.result, "roots")):
            client["roots"] = roots
        elif key := _CLIENT_KEYS.get(exchange.method):
            reply = {k: v for k, v in exchange.result.items() if k != "_meta" and v is not None}
            client.setdefault(key, []).append(reply)
    patience_ms = 3000 * math.ceil(call.interaction.duration or 0)
    return Step(
        operation=call.interaction.operation,
        timeout_ms=patience_ms if patience_ms > DEFAULT_TIMEOUT_MS else None,
        client=client,
        assertions=[Assertion(type="isError", expected=call.failed)],
    )


def _put(value: Any, path: JsonPath, reference: str) -> None:
    for step in path[:-1]:
        value = value[step]
    value[references.escaped(path[-1])] = reference
