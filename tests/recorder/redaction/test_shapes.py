import base64
import json

import pytest

from mcpeak_recorder.redaction import PLACEHOLDER
from tests.support.recordings import new_redactor

RANDOM = "Zq7Lm2Xc9Vb4Nn6Kd1Rt8Wy3Hs5Jf0Gp" * 3


def part(value):
    return base64.urlsafe_b64encode(json.dumps(value).encode()).decode().rstrip("=")


JWT = f"{part({'alg': 'HS256'})}.{part({'sub': 'ann'})}.{RANDOM[:43]}"
PEM = "-----{0} RSA PRIVATE KEY-----\n{2}\n{2}\nAb==\n-----{1} RSA PRIVATE KEY-----".format(
    "BEGIN", "END", RANDOM[:64]
)
KEYS = [
    prefix + RANDOM[:length]
    for prefix, length in [
        *(("ghp_", 36), ("github_pat_", 82), ("glpat-", 20), ("xoxb-1-", 24), ("sk-proj-", 48)),
        *(("sk_live_", 24), ("AIza", 35), ("npm_", 36), ("hf_", 34), ("ntn_", 46), ("ya29.", 60)),
    ]
]


@pytest.mark.parametrize(
    "secret", [JWT, PEM, "AKIA" + RANDOM[:16].upper(), *KEYS], ids=lambda s: s[:8]
)
def test_a_shape_is_found_in_a_sentence_and_after_an_escape(secret):
    assert PLACEHOLDER.sub("*", new_redactor().text(f"Try {secret}, then go.")) == "Try *, then go."
    assert PLACEHOLDER.sub("*", new_redactor().value(f"Try\n{secret}\n")) == "Try\n*\n"


@pytest.mark.parametrize(
    "template",
    [
        "postgres://ann:{}@db.test:5432/x",
        "https://{}@git.test/x",
        "post to https://hooks.slack.com/services/{2}.",
        "https://discord.com/api/webhooks/{2}?wait=true",
        "https://api.telegram.org/bot123456789:{1}/send",
    ],
)
def test_credentials_in_urls(template):
    template = template.replace("{}", "{0}")
    text = template.format(RANDOM[:24], "AA" + RANDOM[:33], f"T01/B02/{RANDOM[:24]}")
    assert PLACEHOLDER.sub("*", new_redactor().text(text)) == template.format("*", "*", "*")


@pytest.mark.parametrize(
    "text",
    [
        "task-" + RANDOM[:30],
        "sk-learn-is-a-library-for-python-3",
        "BASIA" + RANDOM[:16].upper(),
        part({"cursor": 12345678}),
        "A key starts with -----BEGIN PRIVATE KEY----- and goes on.",
        "https://x.test:8443/@ann, ssh://git@x.test/a, https://x.test:8443,ann",
    ],
)
def test_look_alikes_stay(text):
    assert new_redactor().text(text) == text


def test_the_stand_in_of_a_jwt_parses_as_one_that_has_not_expired():
    header, payload, signature = new_redactor().value({"id_token": JWT})["id_token"].split(".")
    assert json.loads(base64.urlsafe_b64decode(header + "=="))["alg"] == "HS256"
    assert json.loads(base64.urlsafe_b64decode(payload + "=="))["exp"] > 4e9
    assert base64.urlsafe_b64encode(base64.urlsafe_b64decode(signature)).decode() == signature


def test_a_users_pattern_hides_its_group_and_keeps_json_whole():
    redactor = new_redactor(patterns=(r"acct-\S+", r"주민 (\d{6}-\d{7})", r"\b\d{8}\b"))
    value = {"a": "é acct-1", "b": "주민 900101-1234567", "c": 12345678, "d": "kept"}
    stored = redactor.value(value)
    assert PLACEHOLDER.sub("*", str(stored)) == "{'a': 'é *', 'b': '주민 *', 'c': *, 'd': 'kept'}"
    assert redactor.value(stored) == stored


def test_a_pattern_that_eats_json_punctuation_leaves_the_shape():
    stored = new_redactor(patterns=(r"\[1,2|y",)).value({"kept": "x", "list": [[1, 2], "y"]})
    assert PLACEHOLDER.sub("*", str(stored)) == "{'kept': 'x', 'list': [[1, 2], '*']}"
