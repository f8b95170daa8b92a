"""HTTP in, recording out. Other packages use what is named here, and `base`."""

lazy from mcpeak_recorder.har import har_chunks
lazy from mcpeak_recorder.harness import Harness, Mode
lazy from mcpeak_recorder.matching import Miss
lazy from mcpeak_recorder.matching.evidence import Evidence
lazy from mcpeak_recorder.matching.rules import Rule
lazy from mcpeak_recorder.matching.writes import SAFE_METHODS, is_write
lazy from mcpeak_recorder.model import (
    CALL_TOOL,
    LATER_TOOLS,
    STARTUP,
    ClientExchange,
    Exchange,
    Headers,
    Interaction,
    Operation,
    RecordedCase,
    Request,
    Response,
    ServerDescription,
    header,
)
lazy from mcpeak_recorder.operations import (
    HttpCallLine,
    OperationReport,
    RunningOperation,
    SentRequest,
)
lazy from mcpeak_recorder.overrides import Override
lazy from mcpeak_recorder.proxy.bodies import BODY_LIMIT, BodyBuffer
lazy from mcpeak_recorder.redaction import Redactor, holds_placeholder
lazy from mcpeak_recorder.redaction.placeholders import (
    LABEL,
    PLACEHOLDER,
    Hidden,
    holds_credential,
    label,
)
lazy from mcpeak_recorder.redaction.recognition import (
    KnownSecrets,
    credential_in_cookie,
    credentials_in,
    replace_credentials,
)
lazy from mcpeak_recorder.redaction.vocabulary import (
    could_be_credential,
    is_credential,
    may_name_credential,
    names_credential,
)
lazy from mcpeak_recorder.review.review import Remaining, Review, review_of
lazy from mcpeak_recorder.review.routes import Routes
lazy from mcpeak_recorder.settings import Settings
lazy from mcpeak_recorder.store.editing import assign_to_cases, convert
lazy from mcpeak_recorder.store.files import SET_ASIDE, is_locked, size_of
lazy from mcpeak_recorder.store.models import Counts, HiddenTotal, HttpCall, Origin
lazy from mcpeak_recorder.store.reader import Recording, is_recording, open_recording
lazy from mcpeak_recorder.store.redacting import open_redacted, redact_recording
lazy from mcpeak_recorder.summary import Summary

__all__ = [
    "BODY_LIMIT",
    "CALL_TOOL",
    "LABEL",
    "LATER_TOOLS",
    "PLACEHOLDER",
    "SAFE_METHODS",
    "SET_ASIDE",
    "STARTUP",
    "BodyBuffer",
    "ClientExchange",
    "Counts",
    "Evidence",
    "Exchange",
    "Harness",
    "Headers",
    "Hidden",
    "HiddenTotal",
    "HttpCall",
    "HttpCallLine",
    "Interaction",
    "KnownSecrets",
    "Miss",
    "Mode",
    "Operation",
    "OperationReport",
    "Origin",
    "Override",
    "RecordedCase",
    "Recording",
    "Redactor",
    "Remaining",
    "Request",
    "Response",
    "Review",
    "Routes",
    "Rule",
    "RunningOperation",
    "SentRequest",
    "ServerDescription",
    "Settings",
    "Summary",
    "assign_to_cases",
    "convert",
    "could_be_credential",
    "credential_in_cookie",
    "credentials_in",
    "har_chunks",
    "header",
    "holds_credential",
    "holds_placeholder",
    "is_credential",
    "is_locked",
    "is_recording",
    "is_write",
    "label",
    "may_name_credential",
    "names_credential",
    "open_recording",
    "open_redacted",
    "redact_recording",
    "replace_credentials",
    "review_of",
    "size_of",
]
