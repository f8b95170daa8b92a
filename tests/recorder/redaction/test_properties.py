import base64
import json
import re
import string
from random import Random
from urllib.parse import quote, quote_plus
from xml.sax.saxutils import escape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mcpeak_recorder.har import har_chunks
from mcpeak_recorder.redaction import holds_placeholder
from mcpeak_recorder.store.reader import open_recording
from tests.recorder.redaction.corpus import draw
from tests.support.recordings import (
    FORM,
    bytes_in,
    exchange,
    multipart,
    new_redactor,
    record,
    request,
)

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=150)

ALPHABET = string.ascii_letters + string.digits
SPELLINGS = [
    str,
    lambda text: quote(text, safe=""),
    lambda text: quote(quote_plus(text)),
    lambda text: json.dumps(text)[1:-1].replace("/", "\\/"),
    lambda text: "".join(f"\\u{ord(character):04X}" for character in text),
    escape,
    lambda text: base64.b64encode(text.encode()).decode(),
    lambda text: base64.urlsafe_b64encode(f"a:{text}!".encode()).decode(),
]
REVEALS = [
    lambda s: exchange(f"/?access_token={quote_plus(s)}"),
    lambda s: exchange(request(headers=[("X-Api-Key", s)])),
    lambda s: exchange(request(headers=[("Authorization", f"Bearer {s}")])),
    lambda s: exchange(request("/", f"a=1&client_secret={quote_plus(s)}", FORM)),
    lambda s: exchange(multipart("b0", ('name="password"', s.encode()))),
    lambda s: exchange(body={"a": [{"b": {"refreshToken": s}}]}),
    lambda s: exchange(body={"text": json.dumps({"apiKey": s})}),
    lambda s: exchange(body=f"data: {json.dumps({'secret': s})}\n\n"),
    lambda s: exchange(body=f"<a><Password>{escape(s)}</Password></a>"),
    lambda s: exchange(headers=[("Set-Cookie", f"sid={quote(s)}; Path=/")]),
]
ECHOES = [
    lambda text: exchange(f"/a/{quote(text, safe='')}?q={quote_plus(text)}"),
    lambda text: exchange(request("/", {"note": text}, [("User-Agent", text)])),
    lambda text: exchange(body=f"It was {text}, they said."),
    lambda text: exchange(body={text: [json.dumps(text)]}),
    lambda text: exchange(body=b"\x00\xff" + text.encode() + b"\xfe"),
    lambda text: exchange(headers=[("Location", f"/next?return={quote(text)}")]),
]

# A core that each spelling but base64 and \u shows as it is, between awkward characters.
edge = st.text("/+=&%\"\\<'é-_.~", max_size=3)
cores = st.builds(
    lambda seed, length: "Q7z" + "".join(Random(seed).choices(ALPHABET, k=length)),
    st.integers(),
    st.integers(9, 40),
)
plantings = st.tuples(
    st.tuples(edge, cores, edge),
    st.sampled_from(REVEALS),
    st.lists(st.tuples(st.sampled_from(ECHOES), st.sampled_from(SPELLINGS)), max_size=4),
)

words = st.sampled_from(
    [
        "id",
        "name",
        "key",
        "turkey",
        "token_count",
        "NextToken",
        "signature",
        "design",
        "서울",
        "é",
        "1.10",
        "2025-09-03",
    ]
)
fragments = st.sampled_from(
    [
        *"\"\\{}[]:,=&?<>/%' \n",
        "%22",
        "\\u0022",
        "password",
        "token",
        "key",
        "Bearer ",
        "1234",
        "plum-7731-aa",
        "47110815",
        "eyJhbGciOi.eyJhIjox.c2ln",
        "://",
        "@",
        '":"',
        '":',
        "&amp;",
    ]
)
noise = st.lists(fragments, max_size=12).map("".join)


def json_values(text):
    scalars = st.none() | st.booleans() | st.integers(-(10**9), 10**9) | text
    return st.recursive(
        scalars,
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(text, inner, max_size=3),
    )


@seeded
@given(st.lists(plantings, min_size=1, max_size=3), st.randoms(use_true_random=False))
def test_no_planted_secret_is_in_the_file_or_its_export(tmp_path_factory, planted, random):
    exchanges, forbidden = [], []
    for pieces, reveal, echoes in planted:
        secret = "".join(pieces)
        exchanges += [reveal(secret), *(echo(spell(secret)) for echo, spell in echoes)]
        forbidden += [pieces[1], *(spell(secret)[4:-4] for spell in SPELLINGS[-2:])]
        forbidden += ["".join(f"u{ord(character):04X}" for character in pieces[1])]
    random.shuffle(exchanges)
    folder = tmp_path_factory.mktemp("planted")
    with open_recording(record(folder / "a.db", *exchanges)) as recording:
        written = bytes_in(folder) + b"".join(har_chunks(recording))
    written = written.replace(b"\\", b"").replace(b"%5C", b"")
    assert [text for text in forbidden if text.encode() in written] == []


@seeded
@given(json_values(words).map(json.dumps).map(str.encode) | st.binary(max_size=300))
def test_a_body_without_secrets_comes_back_identical(body):
    redactor = new_redactor({"API_KEY": "plum-7731-aa"})
    stored, _ = redactor.exchange(exchange(request("/", body, method="PUT"), body))
    assert stored.request.body == stored.response.body == body


@seeded
@given(json_values(noise | words))
def test_json_stays_json_and_redacting_twice_changes_nothing(value):
    redactor = new_redactor({"API_KEY": "plum-7731-aa", "PIN_SECRET": "47110815"})
    once, _ = redactor.exchange(exchange(body=json.dumps(value)))
    assert type(json.loads(once.response.body)) is type(value)
    assert redactor.exchange(once) == (once, [])


@pytest.mark.parametrize(
    "value",
    [
        47110815,
        "Use eyJhbGciOiJ9.eyJhIjox.c2ln. Then go.",
        "https://x.test/?token=fig-é-20984",
        json.dumps({"password": "fig?token=20984&fig"}),
        {"password": ["fig\\", ",", "fig"], "a": "{'token': '", "b": "'"},
        {"password": "logprob", "token": "fig-20984"},
        {"token": '"password":', "password": "fig"},
        {"a": "<password>", "password": "fig", "b": "</password>"},
        {"text": json.dumps({"a": "{'token': '", "password": "fig", "b": "'"})},
        {"secret": json.dumps({"a": "fig"}), "echo": {"a": "fig"}},
        {"\\pwd": ['fig-20984"'], "a": "b"},
        ["47110815", "pwd: %2247110815"],
        "PASSWD=fig&",
        {"a": "<secret>fig", "secret": "<", "b": "</secret"},
        'pwd: fig-20984"',
    ],
)
def test_what_fuzzing_found(value):
    redactor = new_redactor({"PIN_SECRET": "47110815"})
    once, _ = redactor.exchange(exchange(body=json.dumps(value)))
    stored = json.loads(once.response.body)
    assert type(stored) is type(value)
    assert holds_placeholder(stored)
    assert not re.search("fig|20984|47110815|c2ln", str(stored))
    assert redactor.exchange(once) == (once, [])


@pytest.mark.parametrize(
    "body",
    ["token=Bearer %22", "/?token=Bearer ", "pwd: ?token=:", "plum-7731-aakey=y", 'pwd: pwd":":'],
)
def test_a_placeholder_that_changes_how_a_form_reads(body):
    redactor = new_redactor({"API_KEY": "plum-7731-aa"})
    once = redactor.request(request("/", body, FORM))
    assert redactor.request(once) == once


PREFIXES = ["", "db", "stripe", "backup", "upstream", "x"]
SENSITIVE = [
    *("password", "secret", "api key", "token", "pass", "pw", "encryption key", "auth", "session"),
    *("key", "credential", "access token", "master key"),
]
SUFFIXES = ["", "prod", "ro", "2", "value", "old", "eu west"]
STYLES = [
    "_".join,
    "-".join,
    ".".join,
    lambda words: "_".join(words).upper(),
    lambda words: words[0] + "".join(word.title() for word in words[1:]),
    lambda words: "".join(word.title() for word in words),
]
CONTAINERS = [
    lambda name, secret: {name: secret},
    lambda name, secret: {name: [secret]},
    lambda name, secret: {name: {"S": secret}},
    lambda name, secret: {name: {"value": secret, "version": 3}},
    lambda name, secret: {name: [{"value": secret, "label": "a {b"}]},
    lambda name, secret: {"name": name, "value": secret, "tags": {"a": "}"}},
    lambda name, secret: {"Key": name, "Value": {"stringValue": secret}},
    lambda name, secret: {"headers": [[name, secret]]},
]
WRITERS = [
    json.dumps,
    lambda value: json.dumps(value, indent=2),
    lambda value: json.dumps({"text": json.dumps(value)}),
    lambda value: f"data: {json.dumps(value)}\n\n",
    repr,
]


def shuffled(value, random):
    if isinstance(value, dict):
        return {key: shuffled(value[key], random) for key in random.sample([*value], len(value))}
    return [shuffled(item, random) for item in value] if isinstance(value, list) else value


def test_a_secret_goes_under_any_compound_name_key_order_and_container():
    random, mistakes = Random(12), []
    for _ in range(600):
        words = " ".join(map(random.choice, (PREFIXES, SENSITIVE, SUFFIXES))).split()
        name = random.choice(STYLES)(words)
        secret, id = (draw(random.choice(["mixed32", "hex32", "base32"]), random) for _ in "12")
        planted = random.choice(CONTAINERS)(name, secret) | {"id": id, "count": 1}
        body = random.choice(WRITERS)(shuffled({"items": [planted], "page": 1}, random))
        stored = new_redactor().exchange(exchange(body=body))[0].response.body.decode()
        if secret in stored or id not in stored:
            mistakes.append(body)
    assert mistakes == [], "\n".join(mistakes[:12])
