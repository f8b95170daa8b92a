from mcpeak.generate.suite import generate_suite
from mcpeak.mock.answers import Mock
from tests.support.contracts import inputs_by_id, judged, tool_with

TEXT = {"type": "string"}
DAYS = {"type": "integer", "minimum": 1, "maximum": 7}
WEATHER = tool_with({"city": TEXT, "days": DAYS}, ["city"])


def mock_of(tool, *responses):
    responses = [{"tool": "t", "result": "ok"} | response for response in responses]
    return Mock({"tools": [tool], "responses": responses})


def passing_on(mock):
    generated = generate_suite(mock.list_tools())
    for case in generated.suite["cases"]:
        answer = mock.answer("t", case["operation"]["input"])
        assert answer.rule != "miss", case
        assert answer.result.get("isError", False) == case["assertions"][0]["expected"], case
    return inputs_by_id(generated.suite), generated.notes


def test_each_source_comes_before_the_next():
    tool = tool_with(
        {name: TEXT | {"default": "schema"} for name in "abcd"} | {"e": TEXT}, list("ae")
    )
    tools = mock_of(tool, {"args": dict.fromkeys("abce", "mock")}, {}).list_tools()
    options = {
        "fixtures": {"t": {"a": "fixture"}},
        "recorded": {"t": [dict.fromkeys("ab", "recorded")]},
    }
    inputs = inputs_by_id(judged(tools, **options).suite)
    assert inputs["t-success"] == {"a": "fixture", "b": "recorded", "e": "mock"}
    assert (inputs["t-branch-with-c"]["c"], inputs["t-branch-with-d"]["d"]) == ("mock", "schema")


def test_made_up_values_are_named_in_the_notes_and_the_case():
    suite, notes, _ = judged([WEATHER], fixtures={"t": {"city": "서울"}})
    names = {case["id"]: case["name"] for case in suite["cases"]}
    assert notes == ["t: made up days = 1."]
    assert names["t-success"] == "t accepts a valid input"
    assert names["t-branch-with-days"] == "t accepts an input with days (made up: days)"


def test_a_real_text_is_not_padded_to_reach_a_limit():
    tool = tool_with({"city": TEXT | {"maxLength": 5}})
    inputs = inputs_by_id(judged([tool], fixtures={"t": {"city": "서울"}}).suite)
    assert "t-bound-upper-city" not in inputs
    assert inputs["t-length-upper-city"] == {"city": "서울aaaa"}


def test_a_fixture_rescues_a_hard_pattern_and_may_give_part_of_an_object():
    owner = tool_with({"name": TEXT, "age": DAYS})["inputSchema"]
    tool = tool_with({"code": TEXT | {"pattern": "^(?=.*xyzzy)(?=.*plugh)"}, "owner": owner})
    fixtures = {"t": {"code": "xyzzy plugh", "owner": {"name": "Ada"}}}
    inputs = inputs_by_id(judged([tool], fixtures=fixtures).suite)
    assert inputs["t-success"] == {"code": "xyzzy plugh", "owner": {"name": "Ada", "age": 1}}


def test_wrong_fixtures_are_named_and_not_used():
    suite, notes, _ = judged([WEATHER], fixtures={"t": {"citi": "Oslo", "days": 9}, "tt": {}})
    assert inputs_by_id(suite)["t-branch-with-days"] == {"city": "London", "days": 1}
    assert 'names no field. Did you mean "city"?' in notes[0]
    assert "days: expected at most 7, got 9" in notes[1]
    assert '"tt". Did you mean "t"?' in notes[-1]


def test_a_mock_gets_only_cases_that_it_can_answer():
    mock = mock_of(
        WEATHER,
        {"args": {"city": "서울", "days": 7}},
        {"args": {"city": "서울"}},
        {"args": {"city": "Lisbon"}},
        {"args": {"city": "Atlantis"}, "isError": True},
    )
    inputs, notes = passing_on(mock)
    assert inputs["t-success"] == {"city": "서울"}
    assert inputs["t-branch-with-days"] == {"city": "서울", "days": 7}
    assert inputs["t-example-lisbon"] == {"city": "Lisbon"}
    assert inputs["t-rejects-atlantis"] == {"city": "Atlantis"}
    assert notes == ["t: left out, since the mock has no answer: t-bound-lower-days."]


def test_a_catch_all_answers_all_but_the_declared_rejections():
    inputs, notes = passing_on(
        mock_of(WEATHER, {}, {"argsInclude": {"city": "London", "days": 7}, "isError": True})
    )
    assert "t-branch-with-days" in inputs
    assert "t-bound-upper-days" in notes[-1]


def test_a_partial_rejection_that_needs_more_fields_is_respected():
    inputs, _ = passing_on(mock_of(WEATHER, {}, {"argsInclude": {"days": 7}, "isError": True}))
    assert "t-success" in inputs and "t-bound-upper-days" not in inputs


def test_a_mock_that_accepts_what_its_schema_forbids():
    inputs, notes = passing_on(mock_of(WEATHER, {"args": {}}, {}))
    assert "t-missing-city" not in inputs
    assert "t: the mock answers {}, which breaks the schema." in notes


def test_a_fixture_for_all_tools_goes_where_there_is_such_a_field():
    tools = [WEATHER, tool_with({"city": TEXT}, name="u"), tool_with({"n": DAYS}, name="v")]
    fixtures = {"*": {"city": "서울", "citi": "Oslo"}, "u": {"city": "Rome"}}
    suite, notes, _ = judged(tools, fixtures=fixtures)
    inputs = inputs_by_id(suite)
    assert [inputs[f"{name}-success"] for name in "tuv"] == [
        {"city": "서울"},
        {"city": "Rome"},
        {"n": 1},
    ]
    assert [note for note in notes if "fixture" in note] == [
        'The fixture "citi" names no tool\'s field. Did you mean "city"?'
    ]


def test_advice_names_only_a_library_that_the_schema_may_come_from():
    closed = tool_with({"city": TEXT}, additionalProperties=False)
    from_zod = closed["inputSchema"] | {"$schema": "http://json-schema.org/draft-07/schema#"}
    a_set = tool_with({"tags": {"type": "array", "items": TEXT, "uniqueItems": True}})
    assert "Pydantic" in str(generate_suite([a_set]).notes)
    assert "Zod" not in str(generate_suite([closed]).notes)
    assert "Zod" in str(generate_suite([closed | {"inputSchema": from_zod}]).notes)
