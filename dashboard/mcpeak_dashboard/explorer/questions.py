"""A client whose answers come from the person at the screen."""

import os
from dataclasses import dataclass, field
from queue import SimpleQueue
from typing import Any

from mcpeak.protocol.client.answers import Answers
from mcpeak.protocol.revisions import Json
from mcpeak_dashboard.forms.replies import ELICIT, SAMPLE, Reply


@dataclass(frozen=True, kw_only=True, slots=True)
class Question:
    method: str
    params: Any
    id: str = field(default_factory=lambda: os.urandom(4).hex())
    results: SimpleQueue[Json | None] = field(default_factory=SimpleQueue)
    """None stands for no answer, which declines."""

    def reply(self, fields: dict[str, str]) -> Reply:
        return Reply(self.method, self.params, f"reply{self.id}", fields)


class PersonAnswers(Answers):
    """Holds up the call until the page has answered `question`."""

    def __init__(self, roots: list[Json]) -> None:
        super().__init__({"roots": roots} if roots else None)
        self.question: Question | None = None
        self._has_left = False

    def result_for(self, request: Json) -> Json:
        if request.get("method") not in (ELICIT, SAMPLE):
            return super().result_for(request)
        self.question = question = Question(method=request["method"], params=request.get("params"))
        result = None if self._has_left else question.results.get()
        self.question = None
        return super().result_for(request) if result is None else result

    def answer(self, result: Json | None) -> None:
        question, self.question = self.question, None
        if question:
            question.results.put(result)

    def leave(self) -> None:
        self._has_left = True
        self.answer(None)
