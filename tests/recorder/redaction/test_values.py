import base64
import json
from urllib.parse import quote, quote_plus

import pytest

from mcpeak_recorder.redaction import PLACEHOLDER, holds_placeholder
from mcpeak_recorder.redaction.spellings import Spellings
from tests.support.recordings import FORM, exchange, new_redactor, request

SECRET = "7/lime+ab9Q"
FIRST = "redacted-secret-00000001"


def b64(text):
    return base64.b64encode(text.encode()).decode()


@pytest.mark.parametrize(
    "spelling",
    [
        *(SECRET, "7%2Flime%2Bab9Q", "7%2flime%2bab9Q", "7/lime%2Bab9Q", "7%252Flime%252Bab9Q"),
        *("7\\/lime+ab9Q", "7/lime\\u002Bab9Q", "7\\\\\\/lime+ab9Q", "7&#x2F;lime&#43;ab9Q"),
        *("7/lime ab9Q", b64(SECRET), b64(SECRET).rstrip("="), quote(b64(SECRET))),
    ],
)
def test_every_spelling_gets_the_same_placeholder(spelling):
    assert new_redactor({"API_KEY": SECRET}).text(f"got <{spelling}>") == f"got <{FIRST}>"


@pytest.mark.parametrize("secret", ['pä "ß" 서울😀1', "50%25 off\\now", "a&b=c d+e'f"])
@pytest.mark.parametrize("spell", [str, quote, quote_plus, json.dumps, b64])
def test_awkward_characters(secret, spell):
    assert new_redactor({"PASSWORD": secret}).text(spell(secret)).strip('"') == FIRST


@pytest.mark.parametrize("spell", [repr, ascii, lambda text: repr(text.encode())[1:]])
def test_a_secret_as_python_prints_it(spell):
    secret = 'it\'s "비밀" 7731'
    assert new_redactor({"PASSWORD": secret}).text(spell(secret)) == f"'{FIRST}'"


@pytest.mark.parametrize(
    ("name", "segment"),
    [
        ("NOTIFY_URL", "Zq7Lm2Xc9Vb4Nn6Kd1Rt8Wy3"),
        ("RPC_URL", "0f1e2d3c4b5a69788796a5b4c3d2e1f0"),
        ("CHAT_WEBHOOK", "xq8xw2vn5mk7jh4gf1ds9ap3ab"),
    ],
)
def test_a_url_with_a_credential_in_its_path_is_known_before_it_is_called(name, segment):
    redactor, url = new_redactor(), f"https://x.test/v3/{segment}"
    assert redactor.learn_environment({name: url}) == [name]
    assert PLACEHOLDER.sub("*", redactor.text(f"Using {url}")) == "Using https://x.test/v3/*"


@pytest.mark.parametrize("offset", range(3))
def test_a_wrapped_base64_document_loses_the_secret_and_still_decodes(offset):
    before = "x" * (50 + offset)
    content = base64.encodebytes(f"{before}{SECRET} and the rest".encode()).decode()
    stored = new_redactor({"API_KEY": SECRET}).value({"content": content})
    document = base64.b64decode(stored["content"]).decode()
    assert document.startswith(before)
    assert document.endswith(" and the rest")
    assert "lime" not in document


def test_what_one_part_of_an_exchange_reveals_is_removed_from_the_others():
    sent = request("/?x=fig-20984-bb", "client_secret=plum-7731-aa&y=fig-20984-bb", FORM)
    answer = {"access_token": "fig-20984-bb", "echo": "plum-7731-aa"}
    stored, _ = new_redactor().exchange(exchange(sent, answer, [("X-Echo", "fig-20984-bb")]))
    assert "plum" not in repr(stored)
    assert "fig" not in repr(stored)
    assert len(set(json.loads(stored.response.body).values())) == 2


@pytest.mark.parametrize(
    ("authorization", "hidden", "kept"),
    [
        ("Bearer plum-7731-aa", "plum-7731-aa", "Bearer"),
        ("Basic " + b64("ann@x.test:plum-7731-aa"), "plum-7731-aa", "ann@x.test"),
        ("Basic " + b64("plum-7731-aa:"), "plum-7731-aa", "Basic"),
        (
            'OAuth oauth_token="plum-7731-aa", oauth_nonce="n0123456789"',
            "plum-7731-aa",
            "n0123456789",
        ),
    ],
)
def test_credential_headers_are_followed(authorization, hidden, kept):
    redactor = new_redactor()
    stored = redactor.request(request(headers=[("Authorization", authorization)]))
    assert PLACEHOLDER.sub("*", stored.headers[0][1]) == authorization.split()[0] + " *"
    assert PLACEHOLDER.sub("*", redactor.text(f"{hidden} {kept}")) == f"* {kept}"


@pytest.mark.parametrize(
    "value",
    [
        *(
            "pear-12",
            "fifteenlettersx",
            "internationalization",
            "correct horse battery",
            "********",
        ),
        *("2025-09-03", "2025-09-03T10:00:00Z", "1756893600", "https://x.test/oauth/v2"),
    ],
)
def test_hiding_is_not_following(value):
    stored = new_redactor().value({"password": value, "other": value})
    assert stored == {"password": FIRST, "other": value}


def test_a_short_secret_in_arguments_is_hidden_until_the_next_tool_call():
    redactor = new_redactor()
    assert redactor.arguments({"password": "hunter2"}, []) == {"password": FIRST}
    assert redactor.value(["Bad hunter2.", "hunter22"]) == [f"Bad {FIRST}.", "hunter22"]
    assert redactor.request(request("/?p=hunter2")).url.endswith(FIRST)
    assert redactor.scrub_value("hunter2") == "hunter2"
    redactor.arguments({"password": "text"}, [])
    assert redactor.value(["hunter2", "text"]) == ["hunter2", "text"]


def test_sixteen_random_letters_are_no_plain_word():
    assert new_redactor({"PASSWORD": "qzvkhtwnbxrmdlpe"}).text("qzvkhtwnbxrmdlpe") == FIRST


def test_digits_are_followed_only_as_a_whole_number():
    stored = new_redactor({"PASSWORD": "47110815"}).value([47110815, 147110815, 0.47110815])
    assert holds_placeholder(stored[0])
    assert isinstance(stored[0], int)
    assert stored[1:] == [147110815, 0.47110815]


def test_variables_count_by_name_or_shape(tmp_path):
    secret = {
        "API_TOKEN": "x",
        "MAPS_KEY": "plum-7731-aa",
        "DATABASE_URL": "postgres://ann:fig-20984-bb@db.test/x",
        "HEADERS": '{"Authorization": "Bearer kiwi-88310", "Notion-Version": "2025-09-03"}',
    }
    ordinary = {
        "BASE_URL": "https://api.example.test/v1",
        "PWD": str(tmp_path),
        "SORT_KEY": "created_at_2",
        "REGION": "eu-central-1",
        "EMPTY_TOKEN": "",
    }
    redactor = new_redactor()
    assert redactor.learn_environment(secret | ordinary) == sorted(secret)
    kept = " ".join([*ordinary.values(), "2025-09-03", "x"])
    shown = redactor.text(f"plum-7731-aa fig-20984-bb kiwi-88310 {kept}")
    assert PLACEHOLDER.sub("*", shown) == f"* * * {kept}"


@pytest.mark.parametrize("value", ["{}\n", '"{}"', "Bearer {}", "fig-20984-bb, {}", "ann:{}"])
def test_a_variable_is_followed_as_the_server_will_send_it(value):
    redactor = new_redactor({"SYNC_TOKEN": value.format("plum-7731-aa")})
    assert PLACEHOLDER.fullmatch(redactor.text("plum-7731-aa"))


def test_a_command_line():
    argv = ["run", "plum-7731-aa", "--token", "plum-7731-aa", "--api-key=ab", "DB_PASSWORD=cd"]
    argv += ["-H", "Authorization: Bearer fig-20984-bb", "--port", "8080", "--no-token", "-v"]
    argv += ["https://x.test/mcp/Zq7Lm2Xc9Vb4Nn6Kd1Rt8Wy3"]
    assert PLACEHOLDER.sub("*", " ".join(new_redactor().command(argv))) == (
        "run * --token * --api-key=* DB_PASSWORD=* -H Authorization: Bearer * "
        "--port 8080 --no-token -v https://x.test/mcp/*"
    )


def test_a_log():
    log = "ready\n{ apiKey: 'plum-7731-aa' }\nTOKEN=fig-20984-bb\ntoken: expired\n\udcff"
    expected = "ready\n{ apiKey: '*' }\nTOKEN=*\ntoken: expired\n\udcff"
    assert PLACEHOLDER.sub("*", new_redactor().text(log)) == expected


def test_overlapping_secrets_leave_nothing_of_either():
    redactor = new_redactor({"A_TOKEN": "plum-7731-aa", "B_TOKEN": "7731-aa-fig-20984"})
    assert PLACEHOLDER.sub("", redactor.text("plum-7731-aa-fig-20984")) == ""


def test_secrets_are_found_across_the_chunks_of_a_large_body():
    line = json.dumps({"note": 'say "7%2Flime%2Bab9Q"', "password": "pear", "pad": "x" * 997})
    body = "\n".join([line] * 2200)
    stored, _ = new_redactor({"API_KEY": SECRET}).exchange(exchange(body=body))
    expected = body.replace("7%2Flime%2Bab9Q", FIRST).replace("pear", FIRST[:-1] + "2")
    assert stored.response.body == expected.encode()


def test_spellings_are_found_alike_with_and_without_an_automaton():
    spellings = Spellings()
    for entry, spelling in enumerate([b"abcdefgh", b"0abcdefgh", b"xyz"]):
        spellings.add(spelling, entry)
    for number in range(100):
        spellings.add(b"filler %04d" % number, -1)
    for padding in (0, 100_000):
        found = list(spellings.find(b"abcdefgh xyz 0abcdefgh" + b" " * padding))
        assert sorted(found) == [(0, 8, 0), (9, 12, 2), (13, 22, 1), (14, 22, 0)]


def test_a_word_that_was_clean_is_found_once_it_holds_a_spelling():
    spellings = Spellings()
    for number in range(100):
        spellings.add(b"filler %04d" % number, -1)
    assert not list(spellings.find(b"the wordabcdefghs"))
    spellings.add(b"abcdefgh", 1)
    assert list(spellings.find(b"the wordabcdefghs")) == [(8, 16, 1)]


@pytest.mark.parametrize("in_suite", [True, False])
def test_what_a_suite_supplies_under_an_everyday_name_is_an_id(in_suite):
    redactor, id = new_redactor(), "So1Zq7Lm2Xc9Vb4Nn6Kd1Rt8Wy3"
    stored = redactor.arguments({"token": id, "access_token": "pear-5512"}, [], in_suite=in_suite)
    assert holds_placeholder(stored["access_token"])
    assert (stored["token"] == id) is in_suite
    assert (id in redactor.request(request(f"/price?token={id}")).url) is in_suite


def test_a_file_in_base64_loses_its_secrets():
    file = base64.encodebytes(f"# {'x' * 50}\nAPI_KEY=plum-7731-aa\nPORT=80\n".encode()).decode()
    stored, _ = new_redactor().exchange(exchange(body={"content": file, "encoding": "base64"}))
    decoded = base64.b64decode(json.loads(stored.response.body)["content"])
    assert b"plum" not in decoded
    assert decoded.endswith(b"\nPORT=80\n")


def test_a_key_in_a_call_in_source_code():
    code = 'client.setApiKey("Zq7Lm2Xc9Vb4Nn6Kd1Rt8Wy3"); getToken("user-12345")'
    assert new_redactor().value(code) == code.replace("Zq7Lm2Xc9Vb4Nn6Kd1Rt8Wy3", FIRST)


def test_a_variable_that_looks_generated_is_a_secret_unless_it_is_an_id():
    names = ["STRIPE_LIVE", "SPREADSHEET_ID", "SHEET", "GIT_SHA"]
    forwarded = {name: f"{n}q7Lm2Xc9Vb4Nn6Kd1Rt8Wy{n}" for n, name in enumerate(names)}
    redactor = new_redactor(suite_text=json.dumps({"expected": forwarded["SHEET"]}))
    assert redactor.learn_environment(forwarded) == ["STRIPE_LIVE"]


def test_a_random_segment_that_the_answer_calls_an_id_stays():
    answer = {"spreadsheetId": (id := "Zq7Lm2Xc9Vb4Nn6Kd1Rt8Wy3")}
    stored, _ = new_redactor().exchange(exchange(f"/v4/spreadsheets/{id}", answer))
    assert json.loads(stored.response.body) == answer
