"""The `httpSent` assertion: it sees the real requests, and shows redacted ones."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

from mcpeak.mock.arguments import cut, outline_of
from mcpeak.model.references import as_text
from mcpeak.model.suite import Json
from mcpeak.output_redaction import OutputRedactor
from mcpeak.runner.events import Diagnostic
from mcpeak.runner.rows import difference_rows
from mcpeak_recorder import Request, header
from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.jsondiff import ABSENT, Difference, differences
from mcpeak_recorder.base.jsonpath import JsonPath, value_at
from mcpeak_recorder.base.plural import plural

_CODE = "HTTP_SENT_MISMATCH"
_HINT = "Fix the server, or change the assertion if these requests are right."
_FORM = "application/x-www-form-urlencoded"


class _TextFields(dict[str, Any]):
    """The fields of a query, of headers or of a form, where 5 is "5"."""


def judge_http_sent(
    expected: Json, written: Json, sent: Sequence[Request] | None, output: OutputRedactor
) -> Diagnostic | None:
    """`written` is `expected` before its references were filled in, which is what is shown."""
    if sent is None:
        return Diagnostic(
            _CODE,
            "MCPeak sees the HTTP requests only of a server that it starts.",
            "Give the server's command as well: --url URL -- COMMAND.",
        )
    gaps = [_differences(expected, request) for request in sent]
    count, times = gaps.count([]), expected.get("times")
    if count == times or (count and times is None):
        return None
    like = " ".join(written[key] for key in ("method", "path") if key in written)
    wanted = "a request" if times is None else plural(int(times), "request")
    wanted += f" like {output.line(like)}" if like else " like this"
    fault = Diagnostic(_CODE, f"Expected {wanted}, but the server sent {count or 'none'}.", _HINT)
    if count or not sent:
        return fault
    found, closest = min(zip(gaps, sent, strict=True), key=lambda pair: _distance(pair[0]))
    hidden = _parts(expected, output.redactor.request(closest))
    hidden["path"] = output.redactor.readable(hidden["path"])
    # Only where they differ is known from the real request: the values are the redacted ones.
    shown = [Difference(path, _at(written, path), _at(hidden, path)) for path, _, _ in found]
    return fault._replace(
        message=f"{fault.message} The closest differs here:", rows=difference_rows(shown, output)
    )


def _differences(expected: Json, request: Request) -> list[Difference]:
    parts = _parts(expected, request)
    wanted = {key: value for key, value in expected.items() if key != "times"}
    if "method" in wanted:
        wanted["method"] = as_text(wanted["method"]).upper()
    if "path" in wanted and _is_path(as_text(wanted["path"]), parts["path"]):
        del wanted["path"]
    for key, fields in wanted.items():
        if isinstance(fields, dict) and isinstance(parts[key], _TextFields):
            wanted[key] = {name: _spelt(value) for name, value in fields.items()}
    return differences(wanted, cut(parts, outline_of(wanted)))


def _parts(expected: Json, request: Request) -> Json:
    """A request in the shape of the assertion."""
    url = urlsplit(request.url)
    headers = {name: header(request.headers, name.lower()) for name in expected.get("headers", ())}
    return {
        "method": request.method,
        "path": url.path or "/",
        "query": _fields(url.query),
        "headers": _TextFields({name: value for name, value in headers.items() if value}),
        "body": _body(request, expected["body"]) if "body" in expected else None,
    }


def _body(request: Request, expected: Any) -> Any:
    text = request.body.decode(errors="replace")
    if isinstance(expected, str):
        return text
    # curl and urllib call any body a form unless they are told otherwise.
    with suppress(ValueError):
        return jsontext.parse(text)
    return _fields(text) if header(request.headers, "content-type").startswith(_FORM) else text


def _fields(text: str) -> Json:
    fields = parse_qs(text, keep_blank_values=True)
    return _TextFields({name: each if len(each) > 1 else each[0] for name, each in fields.items()})


def _spelt(value: Any) -> Any:
    """A list is a field that is repeated."""
    if not isinstance(value, list):
        return as_text(value)
    return as_text(value[0]) if len(value) == 1 else [as_text(item) for item in value]


def _is_path(pattern: str, path: str) -> bool:
    wanted = [unquote(segment) for segment in pattern.split("/")]
    # A value with a slash in it may be sent as one segment, or as several.
    for segments in ([unquote(segment) for segment in path.split("/")], unquote(path).split("/")):
        pairs = zip(wanted, segments, strict=False)
        if len(wanted) == len(segments) and all(one in ("*", other) for one, other in pairs):
            return True
    return False


def _distance(found: Sequence[Difference]) -> tuple[int, int]:
    return sum(difference.path[0] in ("method", "path") for difference in found), len(found)


def _at(value: Any, path: JsonPath) -> Any:
    try:
        return value_at(value, path)
    except LookupError:
        return ABSENT
