"""Replaying a recording without a server."""

from mcpeak_recorder.matching import Matcher, Miss
from mcpeak_recorder.model import CALL_TOOL, Operation
from mcpeak_recorder.settings import Settings
from tests.support.recordings import new_redactor, request


class Replay:
    def __init__(self, recording, forwarded, settings):
        self.redactor = new_redactor(forwarded, **settings)
        self.matcher = Matcher(recording, self.redactor, Settings(**settings))
        self.matcher.start_server()
        self.turn = None
        self.findings = []

    def begin(self, case, arguments=None):
        """End the running case, and begin the operation that `record` makes for this one."""
        self.end()
        if case is not None:
            self.matcher.begin_case(case)
        operation = Operation(method=CALL_TOOL, name="fetch", params=arguments or {"for": case})
        self.redactor.learn_arguments(operation.params, in_suite=True)
        self.turn = self.matcher.begin(operation)

    def end(self):
        """The text of all findings so far."""
        if self.turn:
            self.findings += self.matcher.end(self.turn) + self.matcher.end_case()
        self.turn = None
        return "\n".join(line for finding in self.findings for line in finding.lines())

    def response(self, sent):
        found = self.matcher.match(request(sent) if isinstance(sent, str) else sent, self.turn)
        if isinstance(found, Miss):
            return found
        if found.finding:
            self.findings.append(found.finding)
        return found.response

    def __call__(self, sent):
        """The body of the answer, or None for a miss."""
        response = self.response(sent)
        return None if isinstance(response, Miss) else response.body.decode()
