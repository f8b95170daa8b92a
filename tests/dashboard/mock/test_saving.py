import re

import pytest

from mcpeak.files import load_json
from mcpeak.mock.answers import load_mock
from tests.support.editor import TOOL, Screen, answer, read, write_mock, write_recording

ODD = """{
  "responses": [
    {
      "x-why": "\\ud800 한\\r\\n",
      "result": {
        "z": 1.10,
        "a": 1E3,
        "big": 12345678901234567890123,
        "zero": -0
      },
      "isError": false,
      "tool": "t"
    }
  ],
  "$comment": 2.50,
  "tools": [
    {
      "inputSchema": {},
      "description": "one\\r\\ntwo",
      "name": "t"
    }
  ]
}
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_one_edit_changes_one_thing(client, project, encoding):
    path = project / "a.mock.json"
    path.write_text(ODD, encoding, newline="\r\n")
    screen = Screen(client)
    screen.post("save", {f"{screen.cards[1]}/isError": "on"})
    assert path.read_bytes() == ODD.replace("false", "true").replace("\n", "\r\n").encode(encoding)


def test_a_file_with_a_response_on_each_line_keeps_its_lines(client, project):
    lines = [f'    {{"tool": "t", "args": {{"n": {n}}}, "result": {n}}}' for n in range(9)]
    text = '{\n  "tools": [{"name": "t", "inputSchema": {}}],\n  "responses": [\n%s\n  ]\n}\n'
    (path := project / "a.mock.json").write_text(text % ",\n".join(lines))
    screen = Screen(client)
    screen.post(f"cards/{screen.cards[3]}/delete", {f"{screen.cards[5]}/result": "44"})
    screen.post("save")
    lines[4] = lines[4].replace('"result": 4', '"result": 44')
    assert path.read_text() == text % ",\n".join(lines[:2] + lines[3:])


def test_every_problem_is_shown_at_its_field_and_nothing_is_written(client, project):
    tool = TOOL | {"outputSchema": {"type": "object", "required": ["tempC"]}}
    responses = [answer("a", {}), answer("a", {"tempC": 1}), {"tool": "get_wether", "result": 1}]
    path = write_mock(project, *responses, tools=[tool, {"name": "b", "inputSchema": {"type": 3}}])
    before, screen = path.read_bytes(), Screen(client)
    _, schema, output, twin, undeclared = screen.cards
    assert "4 cards to fix" in screen.post("save", {f"{twin}/delayMs": "soon"})
    assert screen.problems_at(schema, "inputSchema")[0].startswith("type: ")
    assert "tempC: breaks outputSchema" in screen.problems_at(output, "result")[0]
    assert "Response 1 already answers" in screen.problems_at(twin, "args")[0]
    assert "Not valid JSON" in screen.problems_at(twin, "delayMs")[0]
    assert 'Did you mean "get_weather"' in screen.problems_at(undeclared, "tool")[0]
    assert path.read_bytes() == before


def test_a_misspelt_key_is_pointed_out_and_still_saved(client, project):
    write_mock(project, {"tool": "get_weather", "arguments": {}, "result": 1})
    text = Screen(client).post("save")
    assert 'Did you mean "args"' in text
    assert "Saved a.mock.json" in text


def test_a_problem_on_a_far_page_is_brought_into_view(client, project):
    write_mock(project, *(answer(str(n), n) for n in range(99)), {"tool": "nope", "result": 1})
    screen = Screen(client)
    assert "Only the cards that had problems" in screen.post("save")
    (card,) = screen.cards
    assert "Saved a.mock.json" in screen.post("save", {f"{card}/tool": "get_weather"})
    assert len(screen.cards) > 1


def test_consent_to_overwrite_holds_for_one_version_of_the_file(client, project):
    path, screen = write_mock(project), Screen(client)
    screen.type(screen.cards[1], result="1")
    write_mock(project, answer("theirs", 2))
    overwrite = re.search(r"save\?replacing=\w+", screen.post("save"))[0]
    write_mock(project, answer("theirs", 3))
    overwrite = re.search(r"save\?replacing=\w+", screen.post(overwrite))[0]
    assert read(path)["responses"][0]["result"] == 3
    screen.post(overwrite)
    assert read(path)["responses"][0]["result"] == 1


def test_a_file_that_already_holds_the_edits_is_no_conflict(client, project):
    path, screen = write_mock(project), Screen(client)
    screen.type(screen.cards[1], result="1")
    path.write_bytes(client.get(f"{screen.at}/download").content)
    assert "Saved a.mock.json" in screen.post("save")


def test_a_file_without_edits_is_read_again_when_it_changes(client, project):
    write_mock(project)
    Screen(client)
    write_mock(project, answer("Quito", 1))
    assert "Quito" in Screen(client).text


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("../out.json", "not a file inside"),
        ("link/out.json", "not a file inside"),
        ("package.json", "That file exists"),
        ("missing/out.json", "Cannot write"),
        (" ", "no file name"),
    ],
)
def test_a_new_mock_is_written_nowhere_it_should_not_be(client, project, name, message):
    (project / "link").symlink_to(project.parent)
    (project / "package.json").write_text("{}")
    screen = Screen(client, response=client.post("/mock/new"))
    assert message in screen.post("save", {"screen/file": name})
    assert not (project.parent / "out.json").exists()
    assert (project / "package.json").read_text() == "{}"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"tools": [,]}', "line 1 column 12"),
        ("[]", "expected an object"),
        ('{"tools": 1}', "list"),
    ],
)
def test_a_file_that_has_no_cards_says_why(client, project, text, message):
    (project / "a.mock.json").write_text(text)
    response = client.get("/mock/edit?file=a.mock.json")
    assert response.status_code == 400
    assert message in response.text


@pytest.mark.parametrize(("depth", "saved"), [(125, True), (126, False)])
def test_only_what_the_mock_can_load_is_saved(client, project, depth, saved):
    path, screen = write_mock(project), Screen(client)
    text = screen.post("save", {f"{screen.cards[1]}/result": "[" * depth + "]" * depth})
    assert ("levels deep" in text) is not saved
    load_mock(path)
    assert isinstance(load_json(path, "mock")["responses"][0]["result"], list) is saved


def test_a_result_too_large_to_edit_stays_off_the_page_and_in_the_file(client, project):
    path, screen = write_mock(project), Screen(client)
    large = list(range(300_000))
    assert "too large to edit" in screen.type(screen.cards[1], result=str(large))
    assert len(screen.html) < 100_000
    screen.post("save")
    assert read(path)["responses"][0]["result"] == large


def test_empty_fields_of_new_cards_say_what_to_do(client, project):
    (project / "a.mock.json").write_text("{}")
    screen = Screen(client)
    for action in ("add/responses", "add/tools", "save"):
        screen.post(action)
    tool, response = screen.cards
    assert screen.problems_at(tool, "name") == ["Give the tool a name."]
    assert screen.problems_at(response, "tool") == ["Choose a tool, or add one under Tools first."]


def test_broken_files_are_marked_and_never_the_first_offer(client, project):
    write_mock(project)
    write_recording(project / "good.session.db")
    for name in ("a.session.db", "b.mock.json"):
        (project / name).write_text("{")
    listing = client.get("/mock").text
    assert listing.count("Not valid JSON") == 1
    assert set(re.findall(r"\w+\.session\.db", listing)) == {"good.session.db"}
    screen = Screen(client)
    assert "External body" in screen.post(f"cards/{screen.cards[1]}/picker")
