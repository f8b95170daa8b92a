"""A suite of cases, each of one or more steps, and its way from and to JSON."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from mcpeak.files import FilePath, load_json
from mcpeak.model.references import ENVIRONMENT, references_in
from mcpeak.model.suite_format import SUITE
from mcpeak_recorder import Operation

Json = dict[str, Any]

DEFAULT_TIMEOUT_MS = 10_000

METHODS = {
    "listTools": "tools/list",
    "callTool": "tools/call",
    "listResources": "resources/list",
    "listResourceTemplates": "resources/templates/list",
    "readResource": "resources/read",
    "listPrompts": "prompts/list",
    "getPrompt": "prompts/get",
    "complete": "completion/complete",
}
_OPERATION_TYPES = {method: kind for kind, method in METHODS.items()}
_ABOUT_HTTP = ("httpSent", "failsSafely")
_NAME_KEYS = {"callTool": "tool", "getPrompt": "name"}
_EXPECTED_KEYS = {
    "toolExists": "tool",
    "bodyMatchesSchema": "schema",
    "structuredContentMatchesSchema": "schema",
}


@dataclass(frozen=True, kw_only=True, slots=True)
class Assertion:
    type: str
    expected: Any
    """A value, a tool's name or a schema. For `httpSent`, all of the assertion's other keys."""
    ignore: Sequence[str] | None = None

    @classmethod
    def from_json(cls, value: Json) -> Assertion:
        kind = value["type"]
        if kind in _ABOUT_HTTP:
            return cls(type=kind, expected=_without_type(value))
        expected = value[_EXPECTED_KEYS.get(kind, "expected")]
        return cls(type=kind, expected=expected, ignore=value.get("ignore"))

    def to_json(self) -> Json:
        if self.type in _ABOUT_HTTP:
            return {"type": self.type, **self.expected}
        written = {"type": self.type, _EXPECTED_KEYS.get(self.type, "expected"): self.expected}
        return written if self.ignore is None else written | {"ignore": list(self.ignore)}


@dataclass(frozen=True, kw_only=True, slots=True)
class Step:
    operation: Operation
    assertions: Sequence[Assertion] = ()
    save: Mapping[str, str | Mapping[str, str]] = field(default_factory=dict)
    """For each name, a path into the body or `{"pattern": …}`."""
    client: Json = field(default_factory=dict)
    """The answers to the server's requests, under `elicitation`, `sampling` and `roots`."""
    api: Sequence[Json] = ()
    """What the server's HTTP requests get in place of their recorded answers."""
    timeout_ms: int | None = None

    @classmethod
    def from_json(cls, value: Json) -> Step:
        return cls(
            operation=operation_from_json(value["operation"]),
            assertions=tuple(map(Assertion.from_json, value.get("assertions", ()))),
            save=value.get("save", {}),
            client=value.get("client", {}),
            api=tuple(value.get("api", ())),
            timeout_ms=_milliseconds(value.get("timeoutMs")),
        )

    def to_json(self) -> Json:
        return _present(
            timeoutMs=self.timeout_ms,
            operation=operation_to_json(self.operation),
            client=self.client,
            api=list(self.api),
            assertions=[assertion.to_json() for assertion in self.assertions],
            save=dict(self.save),
        )


@dataclass(frozen=True, kw_only=True, slots=True)
class Case:
    id: str
    name: str
    steps: Sequence[Step]
    cleanup: Sequence[Step] = ()
    is_flow: bool = False
    """It is written with `steps`, whose references are filled in. Otherwise it has one step."""
    skip: str | None = None
    replays_as: str | None = None
    """The case whose recorded calls answer this one in a replay."""
    client: Json = field(default_factory=dict)
    api: Sequence[Json] = ()
    """As a step's, with the HTTP requests of all steps numbered together."""
    timeout_ms: int | None = None

    @classmethod
    def from_json(cls, value: Json) -> Case:
        """The value must have passed `check_case`."""
        only_step = {key: value[key] for key in value if key in ("operation", "assertions", "save")}
        return cls(
            id=value["id"],
            name=value["name"],
            steps=tuple(map(Step.from_json, value.get("steps", [only_step]))),
            cleanup=tuple(map(Step.from_json, value.get("cleanup", ()))),
            is_flow="steps" in value,
            skip=value.get("skip"),
            replays_as=value.get("replaysAs"),
            client=value.get("client", {}),
            api=tuple(value.get("api", ())),
            timeout_ms=_milliseconds(value.get("timeoutMs")),
        )

    def to_json(self) -> Json:
        steps = [step.to_json() for step in self.steps]
        head = _present(id=self.id, name=self.name, skip=self.skip, timeoutMs=self.timeout_ms)
        head |= _present(replaysAs=self.replays_as, client=self.client, api=list(self.api))
        cleanup = _present(cleanup=[step.to_json() for step in self.cleanup])
        if self.is_flow:
            return head | {"steps": steps} | cleanup
        (only_step,) = steps
        return head | only_step | cleanup

    @property
    def uses_api(self) -> bool:
        return bool(self.api) or any(step.api for step in (*self.steps, *self.cleanup))

    @property
    def checks_http(self) -> bool:
        steps = (*self.steps, *self.cleanup)
        return any(each.type in _ABOUT_HTTP for step in steps for each in step.assertions)

    def variables(self) -> Iterator[str]:
        """The variables of the environment that it refers to."""
        parts: list[Any] = [step.to_json() for step in self.cleanup]
        if self.is_flow:
            parts += [self.client, *self.api, *(step.to_json() for step in self.steps)]
        for _, name in references_in(parts):
            if name.startswith(ENVIRONMENT):
                yield name.removeprefix(ENVIRONMENT)


@dataclass(frozen=True, kw_only=True, slots=True)
class Suite:
    id: str
    name: str
    cases: Sequence[Case]
    default_timeout_ms: int | None = None
    path: str = ""
    """The file that it was read from."""

    @classmethod
    def from_json(cls, value: Json, path: str = "") -> Suite:
        """The value must have passed `check_suite`."""
        return cls(
            id=value["id"],
            name=value["name"],
            cases=tuple(map(Case.from_json, value["cases"])),
            default_timeout_ms=_milliseconds(value.get("defaultTimeoutMs")),
            path=path,
        )

    def to_json(self) -> Json:
        head = _present(id=self.id, name=self.name, defaultTimeoutMs=self.default_timeout_ms)
        return {"schemaVersion": 1, **head, "cases": [case.to_json() for case in self.cases]}

    def timeout_ms(self, case: Case, step: Step) -> int:
        return step.timeout_ms or case.timeout_ms or self.default_timeout_ms or DEFAULT_TIMEOUT_MS


def load_suite(path: FilePath) -> Suite:
    return Suite.from_json(load_suite_json(path), str(path))


def load_suite_json(path: FilePath) -> Json:
    """The valid suite as it is written, for those who change the file."""
    document: Json = load_json(path, "suite")
    SUITE.require(document, f"The suite {path}")
    return document


def operation_from_json(value: Json) -> Operation:
    kind = value["type"]
    if kind in _NAME_KEYS:
        name = value[_NAME_KEYS[kind]]
        return Operation(method=METHODS[kind], name=name, params=value.get("input", {}))
    return Operation(method=METHODS[kind], name=value.get("uri", ""), params=_without_type(value))


def operation_to_json(operation: Operation) -> Json:
    """Raises KeyError for a method that suites cannot ask for."""
    kind = _OPERATION_TYPES[operation.method]
    if kind in _NAME_KEYS:
        return {"type": kind, _NAME_KEYS[kind]: operation.name, "input": operation.params}
    if kind == "readResource":
        return {"type": kind, "uri": operation.name}
    keys = ("ref", "argument", "context") if kind == "complete" else ()
    return {"type": kind} | {key: operation.params[key] for key in keys if key in operation.params}


def _without_type(value: Json) -> Json:
    return {key: member for key, member in value.items() if key != "type"}


def _milliseconds(value: float | None) -> int | None:
    return None if value is None else int(value)


def _present(**members: Any) -> Json:
    return {key: value for key, value in members.items() if value}
