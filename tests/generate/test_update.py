from copy import deepcopy

from mcpeak.generate.cases import call_case, suite_of
from mcpeak.generate.suite import generate_suite
from tests.support.contracts import inputs_by_id, judged, tool_with
from tests.support.suites import flow, step

TEXT = {"type": "string"}
DAYS = {"type": "integer", "maximum": 7}


def edited_suite():
    suite = generate_suite([tool_with({"city": TEXT, "days": DAYS}, ["city"])]).suite
    cases = {case["id"]: case for case in suite["cases"]}
    cases["t-success"]["operation"]["input"] = {"city": "서울"}
    cases["t-success"]["timeoutMs"] = 50
    del cases["t-bound-upper-days"]
    cases["mine"] = call_case("mine", "No such city", "t", {"city": "?"}, is_error=True)
    return suite | {"approval": {"by": "hash"}, "cases": list(cases.values())}


def update(*tools):
    before = edited_suite()
    suite, notes, _ = generate_suite(tools, update=deepcopy(before))
    assert suite | {"cases": suite["cases"][: len(before["cases"])]} == before
    return inputs_by_id({"cases": suite["cases"][len(before["cases"]) :]}), notes


def test_edits_and_deletions_stay():
    added, notes = update(tool_with({"city": TEXT, "days": DAYS}, ["city"]))
    assert added == {}
    (note,) = notes
    assert note.startswith("t: not added, since the suite") and note.endswith(
        " t-bound-upper-days."
    )


def test_coverage_counts_only_what_the_suite_holds():
    tools = [tool_with({"city": TEXT, "days": DAYS}, ["city"])]
    (coverage,) = generate_suite(tools, update=edited_suite()).coverage
    assert (coverage.rules["bound"], coverage.rules["range"]) == ((0, 1), (1, 1))


def test_new_tools_and_fields_get_cases_built_on_the_edited_values():
    added, _ = update(
        tool_with({"city": TEXT, "days": DAYS, "zone": TEXT}, ["city"]), tool_with({}, name="u")
    )
    assert added == {
        "t-branch-with-zone": {"city": "서울", "zone": "example"},
        "t-type-zone": {"city": "서울", "zone": ["example"]},
        "u-success": {},
    }


def misfits(*tools):
    found = (note.partition(" no longer fits: ") for note in update(*tools)[1])
    return {id: reason for id, _, reason in found if reason}


def test_cases_that_no_longer_fit_are_listed():
    wider = misfits(tool_with({"city": TEXT, "days": DAYS | {"maximum": 14}}, ["city"]))
    assert wider == {"t-range-upper-days": "the schema now allows its input."}
    stricter = misfits(tool_with({"city": TEXT, "days": DAYS}))
    assert stricter["t-success"].startswith("days: expected a value")
    assert stricter["t-type-city"].startswith("it now breaks several rules")
    assert misfits(tool_with({"city": TEXT}))["t-branch-with-days"] == 'there is no field "days".'
    assert misfits(tool_with({}, name="u"))["mine"] == 'there is no tool "t".'


def test_cases_of_a_tool_that_became_destructive_are_listed():
    tool = tool_with({"city": TEXT}) | {"annotations": {"destructiveHint": True}}
    assert "mine calls t, which is destructive." in update(tool)[1]


def test_a_suite_written_by_hand_gains_the_contract():
    mine = call_case("seoul", "Seoul", "t", {"city": "서울"}, is_error=False)
    suite = judged([tool_with({"city": TEXT})], update=suite_of("s", "S", [mine])).suite
    assert list(inputs_by_id(suite)) == ["seoul", "t-missing-city", "t-type-city"]


def test_flows_stay_and_are_named_when_their_tool_is_gone():
    steps = [step("t", {"city": "a"}, save={"c": "city"}), step("old", {"city": "{{c}}"})]
    before = suite_of("s", "S", [flow("mine", *steps)])
    suite, notes, _ = generate_suite([tool_with({"city": TEXT})], update=before)
    assert [case["id"] for case in suite["cases"]][:2] == ["mine", "t-success"]
    assert 'mine no longer fits: there is no tool "old".' in notes
