"""Try it, Serve and Contract, and the cards for all that a mock can do."""

import re

import httpx

from tests.support.editor import CITY, TOOL, Screen, answer, read, write_mock, write_recording

PIXEL = "R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7"


def answered(screen):
    return re.findall(r'class="code answer".*?>(.*?)</pre>', screen.text, re.S)


def action_of(screen, label):
    return re.search(f'hx-post="{screen.at}/([^"]*)"[^\n]*{label}', screen.text)[1]


def test_state_and_sequences_advance_outlast_edits_and_are_reset(client, project):
    job = {"tool": "get_weather", "args": {"city": "job"}, "nextState": "done"}
    job["sequence"] = [{"result": "busy"}, {"result": "ready"}]
    write_mock(project, answer("a", "before"), answer("a", "after", state="done"), job)
    screen = Screen(client)
    _, before, _, busy = screen.cards

    def tried(card):
        screen.post(f"cards/{card}/try")
        return answered(screen)[0]

    assert [tried(before), tried(busy)] == ["before", "busy"]
    screen.post(f"cards/{busy}/move?by=-1")
    assert [tried(busy), tried(before)] == ["ready", "after"]
    assert 'State <strong class="name">done' in screen.text
    screen.post("reset")
    assert [tried(before), tried(busy)] == ["before", "busy"]


def test_a_result_becomes_a_sequence_and_a_dead_state_is_flagged(client, project):
    path, screen = write_mock(project), Screen(client)
    card = screen.cards[1]
    screen.type(card, format="sequence", state="closed")
    assert "cannot be reached" in screen.problems_at(card, "state")[0]
    screen.post(f"cards/{card}/parts?key=sequence")
    screen.post("save", {f"{card}/state": "", f"{card}/sequence.1.result": "{"})
    assert "Not valid JSON" in screen.problems_at(card, "sequence.1.result")[0]
    screen.post("save", {f"{card}/sequence.1.result": "2", f"{card}/sequence.1.isError": "on"})
    assert read(path)["responses"][0] == {
        "tool": "get_weather",
        "args": {"city": "서울"},
        "sequence": [{"result": {"tempC": 21}}, {"result": 2, "isError": True}],
    }


def test_resources_templates_and_prompts_are_written_and_tried(client, project):
    path, screen = write_mock(project), Screen(client)
    texts = {
        "resources": {"uri": "notes://a", "name": "a", "text": "A note"},
        "resourceTemplates": {"uriTemplate": "n://{id}", "name": "n", "text": "Note {{args.id}}"},
        "prompts": {"name": "hello", "messages.0.content.0.text": "Greet them"},
    }
    answers = []
    for kind, fields in texts.items():
        screen.post(f"add/{kind}")
        screen.type(card := screen.cards[-1], **fields)
        screen.post(f"cards/{card}/try", {f"screen/try{card}/id": "7"})
        answers += answered(screen)
    assert answers == ["A note", "Note 7", "Greet them"]
    screen.post("save")
    message = {"role": "user", "content": {"type": "text", "text": "Greet them"}}
    assert read(path)["prompts"] == [{"name": "hello", "messages": [message]}]
    assert read(path)["resources"] == [texts["resources"]]


def test_an_elicitation_is_answered_in_try_it(client, project):
    asking = {"message": "Which city, really?", "requestedSchema": CITY}
    write_mock(project, answer("a", "{{elicit.content.city}}", elicit=asking, template=True))
    screen = Screen(client)
    assert "Which city, really?" in screen.post("try")
    field = re.search(r'name="(screen/reply\w+/city)"', screen.html)[1]
    screen.post(re.search(r"outcomes/\w+/reply\?action=accept", screen.text)[0], {field: "Lima"})
    assert answered(screen) == ["Lima"]


def test_pictures_and_structured_content_are_shown(client, project):
    content = [{"type": "image", "mimeType": "image/gif", "data": PIXEL}]
    write_mock(project, {"tool": "get_weather", "content": content, "structuredContent": {"a": 1}})
    screen = Screen(client)
    screen.post("try", {f"screen/try{screen.cards[0]}/city": "x"})
    assert f'src="data:image/gif;base64,{PIXEL}"' in screen.text
    assert answered(screen) == ['{\n  "a": 1\n}']


def test_structured_content_that_repeats_the_result_follows_it(client, project):
    wrapper = {
        "type": "object",
        "properties": {"result": {"type": "string"}},
        "required": ["result"],
    }
    exported = answer("a", "old", structuredContent={"result": "old"})
    path = write_mock(project, exported, tools=[TOOL | {"outputSchema": wrapper}])
    screen = Screen(client)
    screen.post("save", {f"{screen.cards[1]}/result": "new"})
    assert read(path)["responses"] == [answer("a", "new", structuredContent={"result": "new"})]


def test_a_retyped_import_loses_its_note_and_undo_loses_no_typing(client, project):
    write_mock(project)
    write_recording(project / "w.session.db")
    screen = Screen(client)
    card = screen.cards[1]
    screen.post(f"cards/{card}/picker")
    assert "w.session.db</strong>" in screen.post(action_of(screen, "hx-confirm=.This card"))
    assert "w.session.db</strong>" not in screen.type(card, result='"my words"')
    assert "w.session.db</strong>" in screen.post("undo")
    screen.post("undo")
    screen.post("redo")
    assert '"my words"</textarea>' in screen.post("redo")


def test_a_miss_becomes_one_card_however_often_it_is_added(client, project):
    write_mock(project)
    screen = Screen(client)
    screen.post("try", {f"screen/try{screen.cards[0]}/city": "Lima"})
    add = action_of(screen, "Add as a card")
    screen.post(add)
    screen.post(add)
    assert len(screen.cards) == 4


def test_a_field_can_be_made_optional(client, project):
    path, screen = write_mock(project), Screen(client)
    screen.post("save", {f"{screen.cards[0]}/row.0.required": ""})
    assert read(path)["tools"][0]["inputSchema"]["required"] == []


def test_discarding_edits_leaves_the_mock_serving_the_file(client, project):
    write_mock(project)
    screen = Screen(client)
    screen.post("start", {"screen/panel": "serve", f"{screen.cards[1]}/result": '"edited"'})
    address = re.search('id="live-url">(.*?)<', screen.text)[1]
    assert address in screen.post("discard") and screen.state == "Saved"
    params = {"name": "get_weather", "arguments": {"city": "서울"}}
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    assert "tempC" in httpx.post(address, json=call, trust_env=False).text


def test_the_contract_says_what_it_wrote_and_runs_what_is_on_the_screen(client, project):
    path = write_mock(project, {"tool": "get_weather", "args": {}, "result": 1, "isError": True})
    screen = Screen(client)
    assert "Wrote a-contract.suite.json" in screen.post("suite", {"screen/panel": "contract"})
    assert "is up to date" in screen.post("suite")
    screen.post("add/responses")
    screen.type(screen.cards[-1], args='{"city": "Oslo"}', result="4")
    assert "Wrote a-contract.suite.json" in screen.post("suite")
    cases = read(project / "a-contract.suite.json")["cases"]
    assert {"city": "Oslo"} in [case["operation"].get("input") for case in cases]

    action = action_of(screen, "Save and run")
    started = client.post(f"{screen.at}/{action}", data=screen.held)
    assert "-- mcpeak-mock a.mock.json" in started.text
    assert len(read(path)["responses"]) == 2
