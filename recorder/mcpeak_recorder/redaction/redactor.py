"""Applies all the rules to each kind of thing that is stored or shown."""

import os
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from threading import RLock
from typing import Any

from mcpeak_recorder.base.urls import split_url
from mcpeak_recorder.model import Exchange, Facts, Headers, Request, Response, header
from mcpeak_recorder.redaction.choices import Choices, ChosenValues
from mcpeak_recorder.redaction.escapes import layers, unescaped
from mcpeak_recorder.redaction.headers import HeaderRedactor
from mcpeak_recorder.redaction.launch import Launch
from mcpeak_recorder.redaction.paths import Paths
from mcpeak_recorder.redaction.placeholders import LABEL, Hidden
from mcpeak_recorder.redaction.rules import Rules
from mcpeak_recorder.redaction.scanner import Notes, Scanner
from mcpeak_recorder.redaction.sightings import sightings
from mcpeak_recorder.redaction.stand_ins import with_keys
from mcpeak_recorder.redaction.text import is_json_like, json_bytes, to_bytes, to_text
from mcpeak_recorder.redaction.values import is_short_secret
from mcpeak_recorder.redaction.vocabulary import Names, Sense, describes
from mcpeak_recorder.settings import Settings

_MAX_ECHOES = 100
_MAX_ROUTE_WORD = 30
_MAX_ID_LENGTH = 500


class Redactor:
    """Remembers the secrets that it meets, so one serves a whole run. Safe across threads."""

    def __init__(self, settings: Settings, salt: bytes | None = None) -> None:
        self._lock = RLock()
        self._settings = settings
        self._clear_arguments = b""
        self._variables: dict[str, str] = {}
        self._start(salt or os.urandom(16), {}, Choices())

    @property
    def salt(self) -> bytes:
        return self._paths.salt

    @property
    def numbered(self) -> int:
        """The highest number that a placeholder has had."""
        return self._secrets.numbered

    @property
    def variable_numbers(self) -> dict[str, int]:
        with self._lock:
            return dict(self._launch.numbers)

    @property
    def facts(self) -> Facts:
        """What the resumed recording was told to hide, for the one that replaces it."""
        return self._choices.as_facts() if self._choices != Choices() else {}

    @property
    def generation(self) -> int:
        """Grows whenever a text that was clean before may no longer be. Zero: nothing is known."""
        return self._secrets.generation

    def resume(
        self,
        salt: bytes,
        numbered: int,
        variable_numbers: Mapping[str, int],
        facts: Facts | None = None,
    ) -> None:
        """Go on from a recording, with its labels and numbers. Only variables may be known yet."""
        with self._lock:
            if salt != self.salt:
                self._start(salt, variable_numbers, Choices.from_facts(facts or {}))
                self._secrets.numbered = numbered
                self.learn_environment(self._variables)

    def learn_environment(self, forwarded: Mapping[str, str]) -> list[str]:
        """Give the names of the variables that hold a credential."""
        with self._lock:
            self._variables |= forwarded
            return [name for name in sorted(forwarded) if self._launch.learn(name, forwarded[name])]

    def stand_ins(self, credentials: Mapping[str, str]) -> dict[str, str]:
        """What replay gives in place of those variables whose form a server may parse."""
        with self._lock:
            formed = {name: self._launch.stand_in(value) for name, value in credentials.items()}
        return {name: text for name, text in formed.items() if text}

    def follow(self, secret: str) -> None:
        """Hide this value from now on, however short or plain it is."""
        with self._lock:
            data = to_bytes(secret)
            placeholder = self._secrets.placeholder(data)
            self._secrets.follow(data, placeholder)
            self._secrets.on_follow(data, placeholder)

    def follow_unexplained(self, request: Request) -> None:
        """Take for a credential what looks generated, and came from no argument or answer."""
        with self._lock:
            for data in (to_bytes(split_url(request.url).rest), request.body):
                for kind, name, value in sightings(data):
                    is_suspect = kind == "generated" and not describes(name)
                    if is_suspect and not self._paths.provenance.knows(to_bytes(value)):
                        self.follow(value)

    def learn_arguments(self, arguments: Any, *, in_suite: bool = False) -> None:
        self.arguments(arguments, [], in_suite=in_suite)

    def arguments(self, arguments: Any, notes: Notes, *, in_suite: bool = False) -> Any:
        """Redact a tool's arguments. Ids among them are no secrets when they show up in a path.

        A secret among them that is too short to follow is still hidden until the next tool call.
        What a suite supplies is an id wherever it stands under an everyday name, such as `token`.
        """
        with self._lock:
            data = json_bytes(arguments)
            self._paths.provenance.remember_arguments(data)
            self._rules.listen_for(())
            if in_suite:
                self._rules.ids.update(_supplied_ids(arguments))
            redacted = self.value(arguments, "arguments", notes)
            self._clear_arguments = data if redacted is arguments else json_bytes(redacted)
            if redacted is not arguments:
                hidden = {unescaped(finding.value) for finding in self._rules.find(layers(data))}
                self._rules.listen_for(sorted(filter(is_short_secret, hidden))[:_MAX_ECHOES])
            return redacted

    def value(self, value: Any, place: str = "", notes: Notes | None = None) -> Any:
        """Redact a JSON value. One without secrets is given back as it is."""
        with self._lock:
            return self._scanner.value(value, "any", place, notes)

    def text(self, text: str) -> str:
        """Redact a message or a log."""
        with self._lock:
            return self._scanner.text(text, "log")

    def command(self, argv: Sequence[str]) -> list[str]:
        with self._lock:
            return self._launch.command(argv)

    def request(self, request: Request) -> Request:
        return self.exchange(Exchange(request))[0].request

    def exchange(self, exchange: Exchange) -> tuple[Exchange, Notes]:
        notes: Notes = []
        with self._lock:
            generation = self._secrets.generation
            request, response = exchange.request, exchange.response
            container = self._container(request)
            if response:
                self._paths.note_ids(request.url, response.body)
            request = self._request(request, container, notes)
            response = response and self._response(response, request.url, container, notes)
            failure = exchange.failure and self.text(exchange.failure)
            redacted = exchange._replace(request=request, response=response, failure=failure)
            if self._secrets.generation != generation:
                redacted = self.scrub(redacted, notes)
            return redacted, notes

    def scrub(self, exchange: Exchange, notes: Notes) -> Exchange:
        """Remove what has been learnt since an exchange was redacted."""
        request, response = exchange.request, exchange.response
        with self._lock:
            url = self._scanner.text(request.url, None, "url", notes)
            request = Request(request.method, url, *self._scrub(request, "request", notes))
            if response:
                reason = self._scanner.text(response.reason, None)
                parts = self._scrub(response, "response", notes)
                response = Response(response.status, reason, *parts)
            failure = self._scanner.text(exchange.failure, None)
        return exchange._replace(request=request, response=response, failure=failure)

    def scrub_value(self, value: Any, place: str = "", notes: Notes | None = None) -> Any:
        with self._lock:
            return self._scanner.value(value, None, place, notes)

    def restore(self, response: Response) -> Response:
        """Make a stored response fit to send: labels become the segments that this run has seen."""
        with self._lock:
            restored = self._paths.restore_response(response)
        return restored._replace(body=with_keys(restored.body))

    def take_new_spellings(self) -> list[bytes]:
        """Those of the secrets that were learnt since the last call."""
        with self._lock:
            return self._secrets.take_new_spellings()

    def may_hold_secret(self, data: bytes) -> bool:
        with self._lock:
            return self._secrets.may_be_in(data)

    def was_given(self, text: str) -> bool:
        """Whether the server was started with this value, which may be a dummy credential."""
        return text in self._launch.given

    def label(self, text: str) -> str:
        """What stands for a path segment or a header's value that is hidden but no credential."""
        with self._lock:
            return self._paths.label(text)

    def label_path(self, path: str) -> str:
        with self._lock:
            return self._paths.labelled(path)

    def reveal(self, text: str, seen_in: str = "") -> str:
        """Put back each label whose text this run has seen, or finds in `seen_in`."""
        with self._lock:
            if seen_in and LABEL.search(text):
                self._paths.label_pieces(seen_in)
            return self._paths.restore(text)

    def readable(self, url: str) -> str:
        """A redacted URL for a report, with route words, small numbers and the latest arguments."""
        with self._lock:
            return self._paths.readable(url, self._clear_arguments)

    def pair(self, label: str, live: str) -> None:
        """From now on, `reveal` and `restore` give `live` for a recorded label."""
        with self._lock:
            self._paths.pair(label, live)

    def _start(self, salt: bytes, variable_numbers: Mapping[str, int], choices: Choices) -> None:
        settings, self._choices = self._settings, choices
        self._rules = Rules(
            Names([*settings.names, *choices.names], settings.keep),
            [*settings.patterns, *choices.patterns],
            ChosenValues(choices.digests, salt) if choices.digests else None,
            settings.suite_text,
        )
        self._scanner = Scanner(self._rules)
        self._secrets = self._scanner.secrets
        self._paths = Paths(self._secrets, settings.show_paths, salt)
        self._launch = Launch(self._scanner, self._paths, variable_numbers, settings.suite_text)
        self._headers = HeaderRedactor(self._scanner, self._paths)

    def _container(self, request: Request) -> str:
        """A route such as `/secrets/db` names what its bodies hold, as a field's name would."""
        segments = self._paths.restore(split_url(request.url).path).split("/")
        names = [
            each for each in segments if len(each) <= _MAX_ROUTE_WORD and self._names_route(each)
        ]
        if names and request.method == "POST" and names[-1].lower().endswith("tokens"):
            # The answer shows a new token once, under whichever name.
            return "new credentials"
        return names[-1] if names else ""

    def _names_route(self, segment: str) -> bool:
        return self._rules.names.sense(segment) in (Sense.CERTAIN, Sense.EVERYDAY, Sense.KEY)

    def _request(self, request: Request, container: str, notes: Notes) -> Request:
        headers = self._headers.hide(request.headers, "request header", notes)
        if body := request.body:
            is_form = "x-www-form-urlencoded" in header(headers, "content-type").lower()
            is_form = is_form and not is_json_like(body)
            body = self._scanner.body(
                body, "form" if is_form else "any", "request body", notes, container
            )
        data = to_bytes(request.url)
        data = self._scanner.hide(data, "form", "url", notes, self._launch.short_keys(data))
        url = split_url(to_text(data))
        hidden = self._paths.hide(url)
        if hidden != url:
            notes.append(Hidden("url", "", "path", hidden.path))
        return Request(request.method, str(hidden), headers, body)

    def _response(
        self, response: Response, request_url: str, container: str, notes: Notes
    ) -> Response:
        headers = self._headers.hide(response.headers, "response header", notes)
        self._scanner.learn_from_base64(response.body)
        body = self._scanner.body(response.body, "any", "response body", notes, container)
        self._paths.provenance.remember_body(body)
        url = split_url(request_url)
        for index, (name, value) in enumerate(headers):
            if (hidden := self._paths.hide_in_header(name.lower(), value, url)) != value:
                headers[index], labels = (name, hidden), " ".join(LABEL.findall(hidden))
                notes.append(Hidden("response header", name, "path", labels))
        return Response(response.status, self._scanner.text(response.reason, "any"), headers, body)

    def _scrub(self, message: Request | Response, side: str, notes: Notes) -> tuple[Headers, bytes]:
        headers = self._headers.scrub(message.headers, f"{side} header", notes)
        return headers, self._scanner.body(message.body, None, f"{side} body", notes)


def _supplied_ids(value: Any) -> Iterator[bytes]:
    """A value that a suite took from the environment is not in the suite."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _supplied_ids(item)
    elif len(text := str(value)) <= _MAX_ID_LENGTH and text not in _environment_values():
        yield to_bytes(text)


@cache
def _environment_values() -> frozenset[str]:
    return frozenset(os.environ.values())
