"""What a second live run would answer differently, because the first one created things."""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from mcpeak.export import names
from mcpeak.export.expectations import VARIES, common_schema
from mcpeak.export.flows import WORD, Creation, Flows, Origin, looks_generated
from mcpeak.protocol.revisions import Json
from mcpeak_recorder.base.jsonpath import JsonPath, leaves, members

_MAX_ITEMS = 10
_MAX_DEPTH = 2
_A_DAY = 86_400
_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:?\d\d)?")


class SecondRun:
    def __init__(self, flows: Flows) -> None:
        self._flows, self._calls = flows, flows.calls
        writes = (position for position, call in enumerate(self._calls) if call.is_write)
        self._first_write = next(writes, len(self._calls))
        self._made: dict[str, list[Creation]] = defaultdict(list)
        for creation in flows.creations:
            for origin in creation.ids:
                self._made[origin.text].append(creation)
        self._writes_to = {creation.position: [creation.position] for creation in flows.creations}
        for position, links in enumerate(flows.links):
            for origin in links.values() if self._calls[position].is_write else ():
                self._writes_to.setdefault(origin.position, []).append(position)
        self._given = {
            leaf for call in self._calls for _, leaf in leaves(call.arguments) if _is_text(leaf)
        }
        self._passed = {origin.text for links in flows.links for origin in links.values()}
        self._listed_by: dict[str, dict[int, Origin]] = defaultdict(dict)
        self._schemas: dict[int, Json] = {}
        self._growing = self._growing_tools()

    def answer(self, position: int, value: Any, path: JsonPath = ()) -> Any:
        """The value, with `VARIES` for the ids and times that the server made."""
        if position < self._first_write:
            return value
        if isinstance(value, dict):
            return {key: self.answer(position, item, (*path, key)) for key, item in value.items()}
        if isinstance(value, list):
            return [self.answer(position, item, (*path, n)) for n, item in enumerate(value)]
        if isinstance(value, str):
            return self._text(position, value, path)
        if isinstance(value, bool) or value is None:
            return value
        is_id = names.ends_with(path, names.IDENTIFYING) and self._is_new(position, str(value))
        is_time = any(self._is_recent(position, value / unit) for unit in (1, 1000))
        return VARIES if is_id or is_time else value

    def grows(self, position: int) -> bool:
        """Whether the answer would also hold what earlier runs left behind."""
        call = self._calls[position]
        is_about_a_new_thing = self._flows.links[position] or any(
            leaf in self._flows.invented for _, leaf in leaves(call.arguments) if _is_text(leaf)
        )
        return call.name in self._growing and not is_about_a_new_thing and not call.failed

    def longer_text(self, position: int) -> str:
        """For an answer in prose that grows. A lone line that names nothing says it is empty."""
        text = self.answer(position, self._calls[position].body).strip()
        names_an_item = any(each in text for made in self._flows.creations for each in made.texts)
        if "\n" not in text and not names_an_item:
            return VARIES
        return re.sub(r"\d+", VARIES, text) + f" {VARIES}"

    def schema(self, position: int) -> Json:
        """For an answer that grows: it has each recorded item, and none that it had lost.

        An `Origin` stands where the id of a new item will.
        """

        def of(value: Any, path: JsonPath) -> Json:
            if isinstance(value, list):
                return self._list_schema(position, value, path)
            if isinstance(value, dict) and len(path) < _MAX_DEPTH:
                keys = [key for key in value if not names.ends_with((key,), names.COUNTING)]
                fields = {key: of(value[key], (*path, key)) for key in keys}
                return {"type": "object", "required": keys, "properties": fields}
            return common_schema([value, self.answer(position, value, path)])

        if position not in self._schemas:
            self._schemas[position] = of(self._calls[position].body, ())
        return self._schemas[position]

    def _list_schema(self, position: int, items: list[Any], path: JsonPath) -> Json:
        call = self._calls[position]

        def is_near(origin: Origin) -> bool:
            return origin.position <= position and self._calls[origin.position].case == call.case

        def touched(origin: Origin | None) -> int:
            """The items that were written last tell most."""
            writes = self._writes_to[origin.position] if origin else ()
            return max((each for each in writes if each <= position), default=-1)

        def having(origin: Origin) -> Json:
            key = names.key_of(origin.path)
            return {"required": [key], "properties": {key: {"const": origin}}}

        owners = [self._owner(position, item) for item in items]
        ours_first = sorted(zip(owners, items, strict=True), key=lambda pair: -touched(pair[0]))
        rules = []
        for owner, item in ours_first[:_MAX_ITEMS]:
            steady = common_schema([item, self.answer(position, item, (*path, 0))])
            if owner and is_near(owner):
                steady = {"allOf": [having(owner), steady]}
            rules.append({"contains": steady})
        present = set(owners)
        absent = [o for o in self._listed_by[call.name].values() if o not in present and is_near(o)]
        if len(list(_lists_in(call.body))) == 1:
            rules += [
                {"not": {"contains": having(origin)}}
                for origin in sorted(absent, key=touched)[-_MAX_ITEMS:]
            ]
        return {"type": "array", "allOf": rules} if rules else {"type": "array"}

    def _growing_tools(self) -> set[str]:
        left = [creation for creation in self._flows.creations if creation.is_left_behind]
        left_at = {creation.position for creation in left}
        kinds = {noun for at in left_at for noun in names.nouns_of(self._calls[at].name)}
        texts = {text for creation in left for text in creation.texts}
        growing = set()
        for position, call in enumerate(self._calls if left else ()):
            is_akin = not kinds.isdisjoint(names.nouns_of(call.name)) and not call.may_write
            if isinstance(call.body, str):
                if is_akin and names.verb_of(call.name) in ("list", "search", "find", "count"):
                    growing.add(call.name)
                continue
            for items in _lists_in(call.body):
                owners = [owner for item in items if (owner := self._owner(position, item))]
                self._listed_by[call.name].update((owner.position, owner) for owner in owners)
                shows_one = any(owner.position in left_at for owner in owners)
                shows_a_text = not call.may_write and any(
                    leaf in texts for _, leaf in leaves(items) if _is_text(leaf)
                )
                if is_akin or shows_one or shows_a_text:
                    growing.add(call.name)
        return growing

    def _owner(self, position: int, item: Any) -> Origin | None:
        """The id that a creation gave this item."""
        for key, value in item.items() if isinstance(item, dict) else ():
            for creation in reversed(self._made.get(str(value), ()) if value else ()):
                maker = self._calls[creation.position].name
                is_akin = names.nouns_of(maker) & names.nouns_of(self._calls[position].name)
                shares = any(field in creation.texts for field in item.values() if _is_text(field))
                for origin in creation.ids:
                    is_same = origin.text == str(value) and names.key_of(origin.path) == key
                    if is_same and creation.position <= position and (is_akin or shares):
                        return origin
        return None

    def _text(self, position: int, text: str, path: JsonPath) -> str:
        if text in self._given and text not in self._passed:
            return text

        def word(match: re.Match[str]) -> str:
            return VARIES if self._is_new(position, match[0]) else match[0]

        def time(match: re.Match[str]) -> str:
            try:
                moment = datetime.fromisoformat(match[0])
            except ValueError:
                return match[0]
            seconds = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
            is_new = self._is_recent(position, seconds) and match[0] not in self._given
            return VARIES if is_new else match[0]

        text = _TIME.sub(time, text)
        is_quantity = text.isdecimal() and path and not names.ends_with(path, names.IDENTIFYING)
        return text if is_quantity else WORD.sub(word, text)

    def _is_new(self, position: int, text: str) -> bool:
        made = self._made.get(text)
        if made and made[0].position <= position:
            return True
        first = self._flows.first_answered(text)
        if not self._first_write <= first <= position:
            return False
        is_drawn = looks_generated(text) and self._calls[first].is_creation
        return text in self._passed or (is_drawn and text not in self._given)

    def _is_recent(self, position: int, seconds: float) -> bool:
        return abs(seconds - self._calls[position].interaction.started_at) < _A_DAY


def _is_text(value: Any) -> bool:
    return isinstance(value, str)


def _lists_in(value: Any, depth: int = 0) -> Iterator[list[Any]]:
    if isinstance(value, list):
        yield value
    elif depth < _MAX_DEPTH:
        for _, member in members(value):
            yield from _lists_in(member, depth + 1)
