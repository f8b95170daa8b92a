import base64
import json
from datetime import date
from decimal import Decimal
from pathlib import Path
from urllib.parse import quote

import pytest

from mcpeak.adapter import Failure, Verbatim, listing


def test_lists_carry_a_count_and_a_mark(declare):
    result = declare(lambda call: {"few": [1], "many": list(range(70)), "raw": Verbatim([1])})()
    assert result["few"] == {"items": [1], "count": 1, "truncated": False}
    assert result["many"] == {"items": list(range(50)), "count": 70, "truncated": True}
    assert result["raw"] == [1]
    assert listing("abcde", 3, 2) == {"items": ["d", "e"], "count": 5, "truncated": False}


def test_binary_and_large_output_become_files(declare):
    picture, text, rows = bytes(range(256)), "서울" * 20_000, {"rows": ["x" * 100] * 900}
    output = {"title": "A", "shots": {"top": picture}, "html": text, "table": rows}
    result = declare(lambda call: output)()
    assert Path(result["shots"]["top"]["file"]).read_bytes() == picture
    assert Path(result["html"]["file"]).read_text("utf-8") == text
    assert json.loads(Path(result["table"]["file"]).read_bytes()) == rows
    assert result["title"] == "A" and result["html"]["preview"].startswith("서울")
    assert len(json.dumps(result)) < 5000


def test_very_many_small_fields_become_a_file_too(declare):
    result = declare(lambda call: {str(n): n for n in range(9000)})()
    assert json.loads(Path(result["result"]["file"]).read_bytes())["8999"] == 8999


def test_a_credential_is_in_no_result_in_any_spelling(declare):
    def action(call, fail):
        secret = call.credential("SHOP_TOKEN")
        if fail:
            raise Failure("DENIED", f"Bad token {secret}.")
        encoded = base64.b64encode(f"me:{secret}".encode()).decode()
        spellings = f"{secret} {quote(secret, '')} {encoded}"
        return {secret: spellings, "file": spellings.encode(), "access_token": "fig-20984-bb"}

    act = declare(action)
    result = act(fail=False)
    shown = f"{result} {act(fail=True)} {Path(result['file']['file']).read_text()}"
    assert "lime" not in shown and "Ny9saW1lK2FiOVE" not in shown
    assert result["access_token"] == "fig-20984-bb"


def test_a_missing_credential_is_named(declare):
    failure = declare(lambda call: call.credential("UNSET_TOKEN"))()
    assert failure["code"] == "NOT_CONFIGURED" and "UNSET_TOKEN" in failure["message"]


def test_a_rejection_shows_no_part_of_a_long_credential(declare):
    schema = {"properties": {"token": {"type": "string", "maxLength": 5}}}
    act = declare(
        lambda call, token: None, schema, lint_exceptions={"credential-parameter": "Why."}
    )
    failure = act(token="plum-7731" * 30)
    assert failure["code"] == "INVALID_ARGUMENTS" and "plum" not in failure["message"]


def test_dates_and_decimals_do_not_cost_the_result(declare):
    result = declare(lambda call: {"order": {"due": date(2027, 1, 31), "sum": Decimal("1.10")}})()
    assert result["order"] == {"due": "2027-01-31", "sum": "1.10"}


def test_keys_become_text(declare):
    result = declare(lambda call: {"sold": {date(2027, 1, 31): 4}, 7: None})()
    assert result == {"ok": True, "sold": {"2027-01-31": 4}, "7": None}


def test_verbatim_works_at_any_depth(declare):
    page = {"shot": Verbatim(b"\x89PNG", "image/png"), "rows": Verbatim([1])}
    result = declare(lambda call: {"page": page})()["page"]
    assert (result["shot"]["media_type"], result["rows"]) == ("image/png", [1])


@pytest.mark.parametrize(("value", "cause"), [({"private"}, "type set"), (float("nan"), "NaN")])
def test_a_value_that_json_lacks_is_named(declare, value, cause):
    failure = declare(lambda call: {"rows": [value]}, retries=3)()
    assert (failure["code"], failure["attempts"]) == ("OUTPUT_LOST", 1)
    assert cause in failure["message"] and "private" not in failure["message"]


def test_the_actions_own_ok_is_not_overwritten(declare):
    assert declare(lambda call: {"ok": False})() == {"ok": True, "result": {"ok": False}}
