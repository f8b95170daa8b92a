"""Which parts of a new run differ from an earlier one only in what is known to vary."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field

from mcpeak_recorder.base import jsontext
from mcpeak_recorder.matching.renewal import renewed_values
from mcpeak_recorder.model import Exchange, Headers, Interaction
from mcpeak_recorder.redaction import Redactor, placeholders
from mcpeak_recorder.redaction.text import to_bytes, to_text
from mcpeak_recorder.store.parts import Part

_NOISE = re.compile(r"""(?x)
    # The moment, and how long the answer took
    date | age | expires | .*(time|timing|timer|timestamp|duration|latency|elapsed)(-ms)?
  | .*-ms | x-ms-request-charge
    # The request's own id, and the way that it went
  | .*(request|req|correlation|transaction|trace|span)[-_]?id.* | trace(parent|state|response)
  | cf-.* | x-amz-(cf-.*|id-2|apigw-id) | x-(azure|msedge)-ref | x-guploader-uploadid
  | via | x-served-by | .*cache(-hits|-status)? | report-to | reporting-endpoints | nel | alt-svc
    # What is left of a quota
  | .*(rate-?limit|quota|usage|call-limit).*
    # The connection, and what follows from a body that is compared whole
  | connection | keep-alive | transfer-encoding | content-(length|encoding)
""")
_LOOPBACK_PORT = re.compile(r"(?:localhost|127\.0\.0\.1|\[::1\]):\d+")
_SHORTEST_ID = 8


@dataclass(kw_only=True, slots=True)
class _Pair:
    old: str | None
    """All that was answered, as text. None if other things were asked."""
    new: str
    renewed: dict[str, str] = field(default_factory=dict)
    """By each value that was made anew, the one that the old run had."""


def unchanged(parts: Sequence[tuple[Part | None, Part]], redactor: Redactor) -> list[bool]:
    """For each new part, with the old one that it would replace, whether the old one may stay."""
    pairs = [_pair(old, new, redactor) for old, new in parts]
    ids = {n: o for pair in pairs for n, o in pair.renewed.items() if len(n) >= _SHORTEST_ID}
    stays = [
        pair.old is not None
        and (_swapped(pair.new, pair.renewed) == pair.old or _swapped(pair.new, ids) == pair.old)
        for pair in pairs
    ]
    # Parts that share a generated value must come from one run, or they would not replay together.
    replaced = [pair for pair, is_kept in zip(pairs, stays, strict=True) if not is_kept]
    for pair in replaced:
        for value in [value for value in ids if value in pair.renewed or value in pair.new]:
            del ids[value]
            for index, other in enumerate(pairs):
                if stays[index] and (value in other.renewed or value in other.new):
                    stays[index] = False
                    replaced.append(other)
    return stays


def _pair(old: Part | None, new: Part, redactor: Redactor) -> _Pair:
    new_calls = _by_cause(new)
    different = _Pair(old=None, new=_answers(new, new_calls, redactor))
    if old is None or len(old.http_calls) != len(new.http_calls):
        return different
    # What format version 1 recorded is matched more loosely, so a new run is always better.
    if old.case and old.case.facts.get("format") == 1:
        return different
    unique = {new.case.unique: old.case.unique} if new.case and old.case and new.case.unique else {}
    renewed: dict[str, str] = {}
    old_calls, waiting = [], _by_cause(old)
    for cause, call in new_calls:
        asked = _as_if_asked_with(unique, call, redactor)
        # Calls that are made at once begin in any order.
        for index, (old_cause, earlier) in enumerate(waiting):
            values = renewed_values(earlier, asked, redactor) if old_cause == cause else None
            if values is not None:
                renewed |= values
                old_calls.append(waiting.pop(index))
                break
        else:
            return different
    answers = _answers(old, old_calls, redactor)
    revealed = {redactor.reveal(now): redactor.reveal(was) for now, was in renewed.items()}
    return _Pair(old=answers, new=_swapped(different.new, unique), renewed=revealed)


def _by_cause(part: Part) -> list[tuple[int | None, Exchange]]:
    """Each HTTP call with the place of its interaction in the part."""
    places = {each.id: place for place, (each, _) in enumerate(part.interactions)}
    return [(places.get(call.interaction), call) for call, _ in part.http_calls]


def _as_if_asked_with(unique: Mapping[str, str], call: Exchange, redactor: Redactor) -> Exchange:
    def relabelled(label: re.Match[str]) -> str:
        text = redactor.reveal(label[0])
        swapped = _swapped(text, unique)
        return label[0] if swapped == text else redactor.label(swapped)

    def swap(text: str) -> str:
        return _swapped(placeholders.LABEL.sub(relabelled, text), unique)

    request = call.request
    headers = [(name, swap(value)) for name, value in request.headers]
    body = to_bytes(swap(to_text(request.body)))
    return call._replace(
        request=request._replace(url=swap(request.url), headers=headers, body=body)
    )


def _answers(part: Part, calls: list[tuple[int | None, Exchange]], redactor: Redactor) -> str:
    lines = [_interaction(each) for each, _ in part.interactions]
    for _, call in calls:
        lines += [call.state, call.response_not_kept]
        if response := call.response:
            lines += [str(response.status), *_headers(response.headers), to_text(response.body)]
    text = "\0".join(lines)
    text = redactor.reveal(text, seen_in=text)
    return _LOOPBACK_PORT.sub("localhost", placeholders.SECRET.sub("*", text))


def _interaction(each: Interaction) -> str:
    asked = [asdict(each.operation), *map(asdict, each.exchanges)]
    return jsontext.compact([asked, each.result, each.error, each.error_code])


def _headers(headers: Headers) -> list[str]:
    """A cookie's attributes hold the time when it expires."""
    named = ((name.lower(), value) for name, value in headers)
    return sorted(
        f"{name}: {value.partition(';')[0] if name == 'set-cookie' else value}"
        for name, value in named
        if not _NOISE.fullmatch(name)
    )


def _swapped(text: str, values: Mapping[str, str]) -> str:
    for new, old in values.items():
        text = text.replace(new, old)
    return text
