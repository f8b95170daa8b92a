"""What the calls created, and which values passed from an answer to a later call."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from mcpeak.export import names
from mcpeak.export.calls import Answered
from mcpeak.mock.aliases import UNIQUE_TEXT, whole_words
from mcpeak.mock.responses import COMPLETE, RESOURCE
from mcpeak_recorder import holds_placeholder
from mcpeak_recorder.base.canonical import canonical
from mcpeak_recorder.base.jsonpath import JsonPath, format_path, leaves

WORD = re.compile(r"\w+(?:-\w+)*")
_GENERATED = re.compile(
    r"""(?! \d{4}-\d\d-\d\d$ | -?\d+\.\d+$ )  # neither a date nor an amount
        (?= \D*\d ) [\w=+/.-]{8,}""",
    re.VERBOSE,
)
_MAX_ORIGINS = 20
_MAX_CONTEXT = 40


@dataclass(frozen=True, kw_only=True, slots=True)
class Origin:
    """Where an answer holds a value that its call was not given."""

    position: int
    text: str
    path: JsonPath = ()
    pattern: str = ""
    """For an answer in prose."""

    def as_saved(self) -> str | dict[str, str]:
        return {"pattern": self.pattern} if self.pattern else format_path(self.path)


@dataclass(frozen=True, kw_only=True, slots=True)
class Creation:
    position: int
    ids: Sequence[Origin]
    texts: frozenset[str]
    """Those among its arguments."""
    is_left_behind: bool


class Flows:
    def __init__(self, calls: Sequence[Answered]) -> None:
        self.calls = calls
        self._origins: dict[str, list[Origin]] = defaultdict(list)
        self._own_ids: dict[int, list[Origin]] = defaultdict(list)
        self._written: set[str] = set()
        self.links: list[dict[JsonPath, Origin]] = []
        """For each call, the origin of the argument at each path. A URI's parts have a number."""
        for position, call in enumerate(calls):
            self.links.append(dict(self._links_of(call)))
            self._learn(position, call)
        self.creations = list(self._creations())
        self.invented = self._invented_names()
        """Names that a second live run would find taken, and the call that took each."""

    def first_answered(self, text: str) -> int:
        """The position of the first answer that made or found this id; else -1."""
        return origins[0].position if (origins := self._origins.get(text)) else -1

    def names_in(self, position: int) -> list[str]:
        """The invented names that a call or its answer holds."""
        call = self.calls[position]
        spelled = canonical([call.name, call.arguments, call.body]) if self.invented else ""
        return [name for name in self.invented if canonical(name).strip('"') in spelled]

    def _links_of(self, call: Answered) -> Iterator[tuple[JsonPath, Origin]]:
        for path, text in _inputs(call):
            is_id = call.kind == RESOURCE or names.ends_with(path, names.IDENTIFYING)
            origins = [
                origin
                for origin in self._origins.get(text, [])[-_MAX_ORIGINS:]
                if self.calls[origin.position].case == call.case
                and (is_id or looks_generated(text) or any(self._fit(origin, call, path)[:2]))
            ]
            if origins:
                yield path, max(origins, key=lambda origin: self._rank(origin, call, path))

    def _fit(self, origin: Origin, call: Answered, path: JsonPath) -> tuple[bool, bool, bool]:
        """Whether the argument names what was made, is spelt like its field, or is of its kind."""
        asked = names.words_of(names.key_of(path))
        field = names.words_of(names.key_of(origin.path))
        made = names.nouns_of(self.calls[origin.position].name)
        is_number = all(names.ends_with(each, names.NUMBERING) for each in (path, origin.path))
        return (
            not made.isdisjoint(asked),
            bool(field) and (asked[-1:] == field[-1:] or is_number),
            not made.isdisjoint(names.nouns_of(call.name)),
        )

    def _rank(self, origin: Origin, call: Answered, path: JsonPath) -> tuple[int, ...]:
        """A small number stands in many answers, so the names decide."""
        if looks_generated(origin.text):
            return (-origin.position, -len(origin.path))
        is_creation = self.calls[origin.position].is_creation
        return (is_creation, *self._fit(origin, call, path), -len(origin.path), origin.position)

    def _learn(self, position: int, call: Answered) -> None:
        if call.is_write:
            self._written |= _texts(call.arguments)
        if call.failed:
            return
        given = {text for _, text in _inputs(call) if looks_generated(text)}
        for origin in _in_prose(position, call) if isinstance(call.body, str) else ():
            self._add(origin, is_own=call.is_creation and _is_called_an_id(origin, call))
        for path, text in _scalars(call.body) if isinstance(call.body, dict | list) else ():
            if text in given or (text in self._origins and not call.is_creation):
                continue
            # In a field such as `parent_id`, a zero says that there is none.
            is_none = text == "0" and len(names.words_of(names.key_of(path))) > 1
            is_id = names.ends_with(path, names.IDENTIFYING) and not is_none
            if not (is_id or looks_generated(text)):
                continue
            is_own = call.is_creation and is_id and names.is_own_field(call.body, path)
            is_own = is_own and str(call.arguments.get(names.key_of(path))) != text
            if is_own or self._may_be_new(call, path, text):
                self._add(Origin(position=position, text=text, path=path), is_own)

    def _may_be_new(self, call: Answered, path: JsonPath, text: str) -> bool:
        """An item that no call wrote keeps its id, but may not keep its place in the list."""
        indices = [depth for depth, step in enumerate(path) if isinstance(step, int)]
        if not indices or call.is_creation:
            return looks_generated(text) or (call.is_creation and bool(indices))
        item = call.body
        for step in path[: indices[-1] + 1]:
            item = item[step]
        is_items_own = len(path) - indices[-1] <= 2
        return is_items_own and not self._written.isdisjoint(_texts(item))

    def _add(self, origin: Origin, is_own: bool) -> None:
        if is_own:
            self._own_ids[origin.position].append(origin)
        known = self._origins[origin.text]
        is_first = not known or known[0].position == origin.position
        if is_first or self.calls[origin.position].is_creation:
            known.append(origin)

    def _creations(self) -> Iterator[Creation]:
        removed_at: dict[object, int] = {}
        for position, call in enumerate(self.calls):
            if call.is_write and names.verb_of(call.name) in names.REMOVING:
                # To remove a comment takes its issue's id too, so only the newest thing counts.
                sources = [origin.position for origin in self.links[position].values()]
                removed_at[max(sources, default=None)] = position
                for text in _texts(call.arguments):
                    removed_at[names.nouns_of(call.name), text] = position
        for position, call in enumerate(self.calls):
            if call.is_creation:
                named = {text for _, text in _chosen_names(call)}
                removals = [removed_at.get((names.nouns_of(call.name), t), -1) for t in named]
                yield Creation(
                    position=position,
                    ids=self._own_ids[position],
                    texts=frozenset(_texts(call.arguments)),
                    is_left_behind=max([removed_at.get(position, -1), *removals]) < position,
                )

    def _invented_names(self) -> dict[str, int]:
        """A suite chose its own names, so only those of real use count."""
        left_behind = (each.position for each in self.creations if each.is_left_behind)
        naming = {
            position
            for position in left_behind
            if self.calls[position].interaction.case is None
            and any(_chosen_names(self.calls[position]))
        }
        invented: dict[str, int] = {}
        seen: set[str] = set()
        texts: set[str] = set()
        for position, call in enumerate(self.calls[: max(naming, default=-1) + 1]):
            if position in naming:
                for _, text in _chosen_names(call):
                    name = text.partition("@")[0]
                    if _is_new_name(name, seen) and _takes_a_suffix(call, name):
                        invented.setdefault(name, position)
            # Asking for what is not there yet is no sign that the name is another's.
            if not call.failed:
                for text in _texts([call.arguments, call.body]) - texts:
                    texts.add(text)
                    seen.update(WORD.findall(text), [text])
        return invented


def looks_generated(text: str) -> bool:
    """Too long and too mixed to turn up twice by chance."""
    return bool(_GENERATED.fullmatch(text))


def _inputs(call: Answered) -> Iterator[tuple[JsonPath, str]]:
    if call.kind == RESOURCE:
        yield (), call.name
        yield from (((word.start(),), word[0]) for word in WORD.finditer(call.name))
    elif call.kind != COMPLETE:
        yield from _scalars(call.arguments)


def _scalars(value: Any) -> Iterator[tuple[JsonPath, str]]:
    for path, leaf in leaves(value):
        if isinstance(leaf, str | int) and not isinstance(leaf, bool) and leaf != "":
            yield path, str(leaf)


def _texts(value: Any) -> set[str]:
    return {leaf for _, leaf in leaves(value) if leaf and isinstance(leaf, str)}


def _in_prose(position: int, call: Answered) -> Iterator[Origin]:
    replies = [exchange.result for exchange in call.interaction.exchanges]
    given = {word for text in _texts([call.arguments, replies]) for word in WORD.findall(text)}
    text = call.body[:2000]
    for word in WORD.finditer(text):
        is_id = looks_generated(word[0]) or (call.is_creation and re.search(r"\d", word[0]))
        if is_id and word[0] not in given and (pattern := _pattern_for(text, word)):
            yield Origin(position=position, text=word[0], pattern=pattern)


def _is_called_an_id(origin: Origin, call: Answered) -> bool:
    """As in `#7`, `ID: 7` and `Created issue 7`, but not in `Added 7 items`."""
    lead = origin.pattern.rpartition("(")[0]
    before = re.search(origin.pattern, call.body)
    last_word = names.words_of(call.body[: before.start(1)])[-1:] if before else ()
    cues = names.IDENTIFYING | names.nouns_of(call.name)
    return (
        looks_generated(origin.text) or lead.endswith(("#", "/")) or not cues.isdisjoint(last_word)
    )


def _pattern_for(text: str, word: re.Match[str]) -> str | None:
    """The least of the text before a word that finds it, and at least one sign or word."""
    capture = r"(\d+)" if word[0].isdecimal() else r"([\w-]+)"
    before = text[max(0, word.start() - _MAX_CONTEXT) : word.start()]
    starts = [piece.start() for piece in re.finditer(r"\w+|\S", before)]
    leads = [re.sub(r"\d+", r"\\d+", re.escape(before[start:])) for start in reversed(starts)]
    for lead in [*leads, r"^\s*"]:
        pattern = lead.replace("\\ ", " ").replace("\\#", "#") + capture
        found = re.search(pattern, text)
        if found and found.span(1) == word.span():
            return pattern
    return None


def _chosen_names(call: Answered) -> Iterator[tuple[JsonPath, str]]:
    """`repo_name` names what `create_repo` makes, but only where `create_issue` makes it."""
    made = names.nouns_of(call.name) | names.NAMING | {"new"}
    for path, leaf in leaves(call.arguments):
        words = names.words_of(names.key_of(path))
        is_named = names.ends_with(path, names.NAMING) and made.issuperset(words)
        if is_named and isinstance(leaf, str) and isinstance(path[-1], str):
            yield path, leaf


def _is_new_name(name: str, seen: set[str]) -> bool:
    is_plain = len(name) > 2 and name[-1].isalnum() and "." not in name[-5:]
    is_given = holds_placeholder(name) or re.search(UNIQUE_TEXT, name)
    return is_plain and not is_given and name not in seen


def _takes_a_suffix(call: Answered, name: str) -> bool:
    longer = whole_words(call.arguments, {name: name + "u0123456ab"})
    return call.accepts(longer)
