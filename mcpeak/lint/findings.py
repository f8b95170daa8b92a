"""What lint can find, how much it matters, and how to mend it."""

from typing import NamedTuple

# The errors break clients or leak secrets, and fail CI.
ERRORS = {
    "invalid-schema": "Make it valid JSON Schema whose root has the type object, with local $refs.",
    "invalid-message": "Send what the specification's schema says, and leave out what is null.",
    "invalid-uri": "Write it as scheme://path, with a template's variables as {name}.",
    "invalid-name": "Use 1 to 128 of A-Z, a-z, 0-9, underscore, dash and dot.",
    "duplicate-name": "Give each its own.",
    "credential-parameter": "Read it from the server's environment or settings.",
    "stdout-noise": "Log to stderr; stdout is for JSON-RPC alone.",
    "read-only-writes": "Set readOnlyHint to false, or move the change to a tool of its own.",
    "plain-http-credential": "Call the API at its https:// address.",
}
ADVICE = {
    "missing-description": "Add a description that says what it is for and when to use it.",
    "no-maximum": "Add a maximum.",
    "internal-parameter": "Move it to the server's settings.",
    "tangled-schema": "Flatten its unions, or split the tool.",
    "unannotated-write": "Add the annotations readOnlyHint and destructiveHint.",
    "oversized-answer": "Return a page or a summary, with a way to ask for more.",
    "base64-answer": "Return an image, audio or resource_link block, or a file's path.",
}
CREDENTIAL_REASON = "A credential passed here ends up in prompts and transcripts."


class Finding(NamedTuple):
    """`tool` is empty for the server as a whole, and `field` for a tool as a whole.

    For anything but a tool, `tool` starts with its kind, as in "prompt greet".
    """

    rule: str
    tool: str
    reason: str
    field: str = ""

    @property
    def severity(self) -> str:
        return "error" if self.rule in ERRORS else "advice"

    @property
    def fix(self) -> str:
        return (ERRORS | ADVICE)[self.rule]

    @property
    def place(self) -> str:
        return " ".join(filter(None, (self.tool, self.field))) or "server"

    def as_json(self) -> dict[str, str]:
        return {"severity": self.severity, **self._asdict(), "fix": self.fix}
