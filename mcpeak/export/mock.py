"""A mock definition from a server's real description and answers."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from mcpeak.export.calls import Answered, answered_calls, placeholder_paths
from mcpeak.export.expectations import patterns_for
from mcpeak.export.flows import Flows
from mcpeak.export.merge import with_fingerprints
from mcpeak.export.names import key_of
from mcpeak.export.source import Exported, Source, nothing_to_export, read_recording
from mcpeak.export.states import responses_for
from mcpeak.generate.cases import objects_in
from mcpeak.mock import shapes
from mcpeak.mock.cards import Declaration, Prompt, Resource, ResourceTemplate, Tool
from mcpeak.mock.responses import COMPLETE, ELICIT, PROMPT, RESOURCE, SAMPLE, TOOL, subject_of
from mcpeak.protocol.revisions import OFFER_KEY, Json, member
from mcpeak_recorder import LABEL, Recording, holds_credential
from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.canonical import canonical
from mcpeak_recorder.base.jsonpath import JsonPath, leaves, value_at

_EVERYDAY_NAMES = ("token", "key", "session")


def mock_from_recording(recording: Recording, call_ids: Collection[int] | None = None) -> Exported:
    return mock_from(read_recording(recording, call_ids))


def mock_from(source: Source) -> Exported:
    """Always a valid definition. The notes say what that took."""
    notes: list[str] = []
    declared = _Declarations(source, notes)
    calls = answered_calls(source, notes)
    for call in calls:
        declared.make_room_for(call)
    if not (calls or declared.tools or declared.resources or declared.prompts):
        raise nothing_to_export()
    replies = _with_both_outcomes(calls, [_reply(call, declared.tools) for call in calls])
    responses = responses_for(calls, _heads(calls, declared.tools), replies)
    responses = [response for response in responses if not declared.takes_in(response)]
    # Of partial matches the first that fits answers, so the fuller ones go first.
    responses.sort(
        key=lambda one: -len(canonical(one["argsInclude"])) if "argsInclude" in one else 0
    )
    document = declared.as_json() | {"responses": responses} | _aliases(source, calls)
    notes += _notes_on_questions(calls)
    notes += _notes_on_placeholders(document)
    return Exported(with_fingerprints(document), notes)


def declaration_of(listed: Json) -> Json:
    """A tool as a definition declares it: without nulls, or what a mock adds when it lists it."""
    if isinstance(meta := listed.get("_meta"), dict):
        listed = listed | {"_meta": {key: meta[key] for key in meta if key != OFFER_KEY} or None}
    return {key: value for key, value in listed.items() if value is not None}


class _Declarations:
    """What the server listed, mended until it is valid and allows the recorded answers."""

    def __init__(self, source: Source, notes: list[str]) -> None:
        server = source.server
        self._notes = notes
        self._instructions = server.instructions
        self.tools = self._mended(Tool, server.tools, {"inputSchema": {"type": "object"}})
        self.resources = self._mended(Resource, server.resources, {"name": "", "text": None})
        self.templates = self._mended(ResourceTemplate, server.resource_templates, {"name": ""})
        self.prompts = self._mended(Prompt, server.prompts, {"messages": None})

    def make_room_for(self, call: Answered) -> None:
        if call.kind == PROMPT and call.name not in self.prompts:
            self.prompts[call.name] = Prompt({"name": call.name, "messages": None})
        if call.kind != TOOL:
            return
        if call.name not in self.tools:
            self._notes.append(
                f"{call.name} was called but never listed, so it has an open schema."
            )
            self.tools[call.name] = Tool({"name": call.name, "inputSchema": {"type": "object"}})
        tool = self.tools[call.name]
        if not tool.output or call.failed:
            return
        if "structuredContent" not in call.result or not tool.output.is_valid(
            call.result["structuredContent"]
        ):
            self._notes.append(
                f"{tool.name} has no outputSchema, as call {call.interaction.id} breaks it."
            )
            del tool.declaration["outputSchema"]
            self.tools[call.name] = Tool(tool.declaration)

    def takes_in(self, response: Json) -> bool:
        """Put a resource's one steady content into its declaration, where that loses nothing."""
        resource = self.resources.get(response.get(RESOURCE, ""))
        if not resource or response.keys() != {RESOURCE, "contents"}:
            return False
        card = resource.declaration
        labels = {key: card[key] for key in ("uri", "mimeType") if key in card}
        for key in ("text", "blob"):
            stored = {key: member(next(iter(response["contents"]), None), key)}
            if response["contents"] == [labels | stored]:
                del card["text"]
                card.update(stored)
                return True
        return False

    def as_json(self) -> Json:
        lists: dict[str, Mapping[str, Declaration]] = {
            "tools": self.tools,
            "resources": self.resources,
            "resourceTemplates": self.templates,
            "prompts": self.prompts,
        }
        document: Json = {"instructions": self._instructions} if self._instructions else {}
        for key, cards in lists.items():
            if cards or key == "tools":
                document[key] = [card.declaration for card in cards.values()]
        return document

    def _mended[D: Declaration](self, kind: type[D], listed: Any, defaults: Json) -> dict[str, D]:
        cards: dict[str, D] = {}
        for each in objects_in(listed):
            parts = {k: v for k, v in declaration_of(each).items() if k not in kind.unlisted}
            card = kind(_with_missing(parts, defaults))
            if not card.name or card.name in cards:
                continue
            for problem in card.problems:
                part = str(problem.path[0])
                self._notes.append(
                    f"{card.name} goes without its {part}, which is invalid: {problem}"
                )
                parts.pop(part, None)
            cards[card.name] = kind(_with_missing(parts, defaults)) if card.problems else card
        return cards


def _with_missing(parts: Json, defaults: Json) -> Json:
    return parts | {key: value for key, value in defaults.items() if key not in parts}


def _heads(calls: Sequence[Answered], tools: dict[str, Tool]) -> list[Json]:
    """No client will send a placeholder, so any credential may stand in the place of the first.

    A credential that got another answer keeps its placeholder, which the exported suite sends.
    So does a value under an everyday name such as `token`: it may be an id, and others must miss.
    """
    heads: dict[object, Json] = {}
    answers_to_any: dict[str, tuple[Json, Json | None]] = {}
    hidden_ids = _hidden_ids(calls)
    equal_calls = defaultdict(list)
    for call in calls:
        equal_calls[call.key].append(call)
    for key, (call, *repeats) in equal_calls.items():
        subject = {call.kind: call.name}
        heads[key] = subject if call.kind == RESOURCE else subject | {"args": call.arguments}
        schema = tools[call.name].input if call.kind == TOOL else None
        has_credential = holds_credential(key[2]) and key not in hidden_ids
        if has_credential and schema and schema.is_valid(call.arguments):
            shown = _without_credentials(call.arguments)
            head = subject | {"argsInclude": shown} if shown else subject
            is_first = canonical(head) not in answers_to_any
            first = answers_to_any.setdefault(canonical(head), (call.result, call.error))
            if is_first or all((one.result, one.error) == first for one in (call, *repeats)):
                heads[key] = head
    return [heads[call.key] for call in calls]


def _hidden_ids(calls: Sequence[Answered]) -> set[object]:
    """The keys of the calls in which a placeholder may stand for an id.

    One value that went with several calls, and had no rival, is taken for a credential.
    """
    senders: dict[str, dict[object, set[object]]] = defaultdict(lambda: defaultdict(set))
    for call in calls:
        for path, leaf in leaves(call.arguments) if holds_credential(call.key[2]) else ():
            name = key_of(path).lower()
            if name in _EVERYDAY_NAMES and holds_credential(str(leaf)):
                senders[name][leaf].add(call.key)
    return {
        key
        for by_value in senders.values()
        for keys in by_value.values()
        if len(by_value) > 1 or len(keys) == 1
        for key in keys
    }


def _without_credentials(fields: Json) -> Json:
    """As `argsInclude` compares them: objects by their fields, and all else as a whole."""
    kept = {k: _without_credentials(v) if isinstance(v, dict) else v for k, v in fields.items()}
    return {k: v for k, v in kept.items() if not holds_credential(canonical([k, v]))}


def _reply(call: Answered, tools: dict[str, Tool]) -> Json:
    if call.is_rejection:
        return {"result": call.interaction.error, "isError": True}
    if call.error:
        return {"fault": call.error}
    if call.kind == COMPLETE:
        return {"result": call.result["completion"]}
    reply = call.result.copy()
    match reply.get("content"):
        case [{"type": "text", "text": text} as block] if len(block) == 2:
            del reply["content"]
            implied = _result_implying(call, text, tools[call.name])
            if implied:
                del reply["structuredContent"]
            return (implied or {"result": call.body}) | reply
    return reply


def _result_implying(call: Answered, text: str, tool: Tool) -> Json | None:
    """The `result` from which the mock would make both the text and the structured content."""
    if not tool.output or call.failed:
        return None
    structured = call.result["structuredContent"]
    results = [call.body, text]
    if jsontext.compact(wrapped := member(structured, "result")) == text:
        results.append(wrapped)
    for result in results:
        if canonical(tool.structured(result)) == canonical(structured):
            return {"result": result}
    return None


def _with_both_outcomes(calls: Sequence[Answered], outcomes: Sequence[Json]) -> list[Json]:
    """Add what the server asked and reported, and what an equal call got from the other answer."""
    questions = [_questions(call) for call in calls]
    known: dict[object, Json] = {}
    progress: dict[object, Json] = {}
    for call, asked, outcome in zip(calls, questions, outcomes, strict=True):
        if asked:
            known.setdefault((call.key, call.was_declined), outcome)
        progress[call.key] = progress.get(call.key) or _progress(call)
    replies = []
    for call, asked, outcome in zip(calls, questions, outcomes, strict=True):
        if asked:
            known[call.key, call.was_declined] = outcome
            declined = known.get((call.key, True))
            outcome = known.get((call.key, False), outcome)
            outcome = outcome | {"ifDeclined": declined} if declined else outcome
        replies.append(asked | progress[call.key] | outcome)
    return replies


def _questions(call: Answered) -> Json:
    """Roots are left out: servers ask for them at any time, and many clients have none."""
    requests = [
        {"method": each.method, "params": _without_meta(each.params)}
        for each in call.interaction.exchanges
        if each.method in (ELICIT, SAMPLE) and each.result is not None
    ]
    if len(requests) == 1 and requests[0]["method"] == ELICIT:
        return _if_valid({"elicit": requests[0]["params"]})
    named = {f"answer{number}": request for number, request in enumerate(requests, 1)}
    return _if_valid({"ask": named}) if named else {}


def _progress(call: Answered) -> Json:
    reports = [
        {key: each.params[key] for key in ("progress", "total", "message") if key in each.params}
        for each in call.interaction.exchanges
        if each.method == "notifications/progress" and isinstance(each.params, dict)
    ]
    return _if_valid({"progress": reports}) if reports else {}


def _if_valid(part: Json) -> Json:
    return {} if list(shapes.RESPONSE.problems(part)) else part


def _without_meta(params: Any) -> Any:
    return {k: v for k, v in params.items() if k != "_meta"} if isinstance(params, dict) else params


def _aliases(source: Source, calls: Sequence[Answered]) -> Json:
    """What lets the mock know a live value for a recorded one."""
    sent = "".join(call.key[1] + call.key[2] for call in calls)
    unique = [text for text in source.uniques.values() if text and text in sent]
    unique += Flows(calls).invented
    aliases: Json = {"unique": unique} if unique else {}
    if LABEL.search(sent):
        aliases["salts"] = [source.salt.hex()]
    return aliases


def _notes_on_questions(calls: Sequence[Answered]) -> Iterator[str]:
    accepted = {call.key for call in calls if not call.was_declined}
    for call in {call.key: call for call in calls if call.was_declined}.values():
        if call.key not in accepted:
            yield f"The user declined {call}, so the mock gives that answer on acceptance too."
    for call in calls:
        was_asked = any(
            e.method in (ELICIT, SAMPLE) and e.result for e in call.interaction.exchanges
        )
        if was_asked and not _questions(call):
            yield f"The mock answers {call} without asking, as clients would refuse the question."


def _notes_on_placeholders(document: Json) -> Iterator[str]:
    found: dict[str, list[JsonPath]] = defaultdict(list)
    for path in placeholder_paths(document):
        if len(path) < 3:
            found["the definition"].append(path)
            continue
        card = value_at(document, path[:2])
        if path[0] != "responses":
            found[card.get("name") or card.get("uri")].append(path[2:])
        elif path[2] not in ("args", "argsInclude"):
            found[subject_of(card)[1]].append(path[2:])
    for name, paths in found.items():
        fields = ", ".join(patterns_for(paths))
        yield f"Placeholders stand for redacted values in {name}: {fields}."
