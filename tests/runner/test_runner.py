import json

import pytest

from mcpeak import ANY, create_mock_server
from mcpeak.model.assertion_schemas import compiled
from mcpeak.model.target import Target
from mcpeak.reports.words import failure_lines
from mcpeak.runner.body import body_of
from mcpeak.schema import InvalidSchema
from mcpeak_recorder.base import jsontext
from tests.support.suites import FAILS, SUCCEEDS, call, equals, listing, matches, run_cases

TEXT = [{"type": "text", "text": "hi"}]
HAS_A = matches({"stringContains": "a"})
HAS_N = matches({"required": ["n"]}, "structuredContentMatchesSchema")


def test_each_assertion_passes_and_fails_with_its_code():
    table = [
        (listing("", "say", "sai"), ["TOOL_NOT_FOUND"]),
        (call("", "say", {}, FAILS, equals("x")), ["IS_ERROR_MISMATCH", "BODY_MISMATCH"]),
        (call("", "say", {"body": {"a": 1, "t": 2}}, equals({"a": 1.0}, "t")), []),
        (call("", "say", {"body": "42"}, equals("42"), matches({"type": "string"})), []),
        (call("", "say", {"body": "{oops"}, matches({"stringContains": "oops"})), []),
        (call("", "say", {"body": ["a"]}, HAS_A), ["BODY_SCHEMA_MISMATCH"]),
        (call("", "say", {"content": TEXT * 2}, matches({})), ["BODY_EXTRACTION_FAILED"]),
        (call("", "say", {"structuredContent": {"n": 1}}, HAS_N), []),
        (call("", "say", {"structuredContent": {}}, HAS_N), ["STRUCTURED_CONTENT_SCHEMA_MISMATCH"]),
        (call("", "say", {}, HAS_N), ["STRUCTURED_CONTENT_EXTRACTION_FAILED"]),
        (call("", "refuse", {"code": -32602, "message": "no"}, FAILS), []),
        (call("", "refuse", {"code": -32602, "message": "no"}, matches({})), ["OPERATION_FAILED"]),
        (call("", "refuse", {"code": -32603, "message": "no"}, FAILS), ["OPERATION_FAILED"]),
        (call("", "sai"), ["OPERATION_FAILED", "TOOL_NOT_FOUND"]),
        (call("", "typed", {"content": TEXT, "structuredContent": {"n": 1}}), []),
        (call("", "typed", {"structuredContent": {"n": "1"}}), ["OUTPUT_SCHEMA_MISMATCH"]),
        (call("", "typed", {"content": TEXT}), ["OUTPUT_SCHEMA_MISMATCH"]),
        (call("", "typed", {"content": TEXT, "isError": True}, FAILS, equals("hi")), []),
    ]  # fmt: skip
    results, _ = run_cases(*(case for case, _ in table))
    for result, (case, codes) in zip(results, table, strict=True):
        assert [diagnostic.code for diagnostic in result.diagnostics] == codes, case
        assert result.status == ("failed" if codes else "passed")


def test_strings_that_look_alike_are_spelt_out():
    (result,), _ = run_cases(call("", "say", {"body": "cafe\u0301"}, equals("caf\u00e9")))
    assert result.diagnostics[0].rows == [("", '"caf\\u00e9"', '"cafe\\u0301"')]


def test_an_output_schema_that_cannot_be_used_is_named_once():
    results, notices = run_cases(
        *[call("", "typed", {"content": TEXT})] * 2, habits=["broken-output"]
    )
    assert [result.status for result in results] == ["passed"] * 2
    assert ["outputSchema of typed cannot be checked" in notice for notice in notices] == [True]


def test_an_output_schema_that_is_a_huge_number_is_refused_in_words():
    with pytest.raises(InvalidSchema, match="got 1e999"):
        compiled(jsontext.parse("1e999"))


def test_tells_a_refusal_from_what_may_be_a_crash():
    table = {
        "Input validation error: 'a' is required": "verified",
        "MCP error -32602: Invalid arguments": "verified",
        "Error executing tool add: 2 validation errors for addArguments\na": "verified",
        "1 validation error for call[add]\na": "verified",
        "Error executing tool add: 1 validation error for Forecast\ndays": "unverified",
        "TypeError: x is undefined": "unverified",
    }
    cases = [call("", "say", {"body": text, "isError": True}, FAILS) for text in table]
    pinned = call("", "say", {"body": "No city", "isError": True}, FAILS, equals("No city"))
    results, _ = run_cases(*cases, pinned, call("", "gone", {}, FAILS), call("", "say"))
    expected = [*table.values(), "verified", "unverified", "notApplicable"]
    assert [result.steps[0].rejection_basis for result in results] == expected


def test_of_a_mocks_rejections_only_a_miss_is_doubtful():
    tool = {"name": "t", "inputSchema": {"type": "object", "required": ["a"]}}
    with create_mock_server([tool]) as mock:
        mock.on("t", {"a": 1}, "Not today", is_error=True)
        cases = (call("", "t", arguments, FAILS) for arguments in ({}, {"a": 1}, {"a": 2}))
        results, _ = run_cases(*cases, target=Target.of(url=mock.url))
    assert [result.steps[0].rejection_basis for result in results] == [
        "verified",
        "verified",
        "unverified",
    ]


def test_a_slow_call_over_http_fails_alone():
    with create_mock_server([{"name": "t", "inputSchema": {"type": "object"}}]) as mock:
        mock.on("t", {"slow": True}, "late", delay_ms=3_600_000).on("t", ANY, "prompt")
        slow = call("", "t", {"slow": True}, timeoutMs=50)
        results, _ = run_cases(
            slow, call("", "t", {}, equals("prompt")), target=Target.of(url=mock.url)
        )
    assert [result.status for result in results] == ["timedOut", "passed"]


@pytest.mark.parametrize(
    ("trouble", "status", "count"),
    [
        (call("", "ignore", timeoutMs=20), "timedOut", 2),
        (call("", "hang", timeoutMs=20), "timedOut", 1),
        (call("", "die"), "failed", 1),
    ],
)
def test_the_server_is_replaced_only_when_gone_or_stuck(trouble, status, count, monkeypatch):
    monkeypatch.setattr(
        "mcpeak.runner.server_under_test._PROBE_SECONDS", 60 if count == 2 else 0.05
    )
    results, notices = run_cases(call("", "count"), trouble, call("", "count"))
    assert [result.status for result in results] == ["passed", status, "passed"]
    assert body_of(results[2].steps[0].answer)["count"] == count
    assert len(notices) == (count == 1)


def test_a_broken_listing_fails_only_the_cases_that_need_it():
    results, notices = run_cases(listing("", "say"), call("", "say"), habits=["stuck-cursor"])
    assert [result.status for result in results] == ["failed", "passed"]
    assert "could not be listed" in notices[0]


def test_a_failure_shows_the_stderr_of_its_own_case_and_of_start_up():
    chatter = [("a", SUCCEEDS), ("b", FAILS), ("c", FAILS)]
    cases = (call("", "say", {"log": f"{log}\n"}, check) for log, check in chatter)
    results, _ = run_cases(*cases, habits=["banner"])
    assert [list(result.stderr) for result in results] == [[], ["starting up", "b"], ["c"]]


def test_no_part_of_a_secret_reaches_a_diagnostic():
    secret = "kiwi-88310-" + "Zq7" * 60
    issued = call("", "say", {"body": {"access_token": secret}})
    body = {"note": f"{'.' * 60} {secret}", "password": "abc", "list": [secret]}
    checks = [equals({"password": "xyz"}), matches({"additionalProperties": {"const": 1}})]
    (_, result), _ = run_cases(issued, call("", "say", {"body": body, "log": secret}, *checks))
    shown = json.dumps([result.diagnostics, *failure_lines(result)])
    assert len(result.diagnostics) == 2
    assert not [part for part in ("kiwi", "Zq7", "abc", "xyz") if part in shown]


def test_says_why_a_number_in_text_is_not_a_number():
    (result,), _ = run_cases(call("", "say", {"body": "3"}, equals(3), equals("4")))
    assert [bool(fault.details) for fault in result.diagnostics] == [True, False]


def test_a_broken_output_is_no_deliberate_rejection():
    said = "MCP error -32602: Output validation error: Invalid structured content for tool say"
    (result,), _ = run_cases(call("", "say", {"body": said, "isError": True}, FAILS))
    assert result.steps[0].rejection_basis == "unverified"


def test_a_death_shows_what_the_server_said_around_its_previous_answer():
    (_, died), _ = run_cases(call("", "say", {"log": "Unhandled rejection\n"}), call("", "die"))
    assert died.stderr == ["Unhandled rejection"]


def test_stderr_keeps_the_lines_that_matter():
    log = """╭──────────╮
│ FastMCP  │
╰──────────╯
\x1b[32mINFO\x1b[0m:     127.0.0.1:5882 - "POST /mcp HTTP/1.1" 200 OK

[12:28:33] \x1b[31mError\x1b[0m calling tool 'add'
                    ╭──── Traceback (most recent call last) ────╮
                    │ /v/site-packages/fastmcp/tool.py:383 in run │
                    │ /app/server.py:12 in add                  │
                    │ ❱ 12 │   return a / b                     │
                    ╰───────────────────────────────────────────╯
                    ZeroDivisionError: division by zero
  File "server.py", line 3
"""
    (result,), _ = run_cases(call("", "say", {"log": log}, FAILS))
    assert result.stderr == [
        "[12:28:33] Error calling tool 'add'",
        "  /app/server.py:12 in add",
        "  ZeroDivisionError: division by zero",
        '  File "server.py", line 3',
    ]
