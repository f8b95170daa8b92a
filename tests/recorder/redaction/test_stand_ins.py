import base64
import json
import re
import uuid

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa

from mcpeak_recorder.redaction import PLACEHOLDER
from mcpeak_recorder.redaction.stand_ins import holds_stand_in, usable
from tests.support.recordings import exchange, new_redactor

RANDOM = "Zq7Lm2Xc9Vb4Nn6Kd1Rt8Wy3"
KEY = base64.b64encode(bytes(range(100, 132))).decode()


def b64(text):
    return base64.b64encode(text.encode()).decode()


def pem(key, layout="PKCS8"):
    options = getattr(serialization.PrivateFormat, layout), serialization.NoEncryption()
    return key.private_bytes(serialization.Encoding.PEM, *options).decode()


def from_an_answer(secret):
    stored, _ = new_redactor().exchange(exchange(body={"authorizationToken": secret}))
    assert new_redactor().exchange(stored)[0] == stored
    assert "PRIVATE KEY" not in stored.response.body.decode()
    return json.loads(new_redactor().restore(stored.response).body)["authorizationToken"]


def from_a_variable(secret):
    return usable(new_redactor({"APP_SECRET": secret}).stand_ins({"A": secret})["A"])


@pytest.fixture(params=[from_an_answer, from_a_variable])
def replayed(request):
    return request.param


def test_base64_still_decodes_to_what_the_server_expects(replayed):
    login = base64.b64decode(replayed(b64(f"AWS:{RANDOM}")), validate=True).decode()
    assert PLACEHOLDER.sub("*", login) == "AWS:*"
    key = base64.b64decode(replayed(KEY), validate=True)
    assert len(key) == 32
    assert key.startswith(b"redacted-secret-")
    document = replayed(b64(json.dumps({"client_id": "7", "pin": "4711"})))
    assert (
        PLACEHOLDER.sub("*", base64.b64decode(document).decode()) == '{"client_id":"7","pin":"*"}'
    )


def test_a_jwt_keeps_its_claims_that_are_not_secret(replayed):
    claims = {"sub": "ann", "exp": 1, "jti": RANDOM, "api_key": "pear-5512"}
    parts = [b64(json.dumps(each)).rstrip("=") for each in ({"alg": "RS256"}, claims)]
    header, payload, _ = (token := replayed(".".join([*parts, RANDOM]))).split(".")
    assert header == parts[0]
    assert PLACEHOLDER.fullmatch(token)
    kept = PLACEHOLDER.sub("*", base64.urlsafe_b64decode(payload + "==").decode())
    assert json.loads(kept) == {"sub": "ann", "exp": 4102444800, "api_key": "*"}


@pytest.mark.parametrize(
    ("make", "layout"),
    [
        (lambda: rsa.generate_private_key(65537, 1024), "TraditionalOpenSSL"),
        (lambda: ec.generate_private_key(ec.SECP384R1()), "PKCS8"),
        (ed25519.Ed25519PrivateKey.generate, "PKCS8"),
    ],
)
def test_a_private_key_becomes_another_of_its_kind(replayed, make, layout):
    real = pem(key := make(), layout)
    stand_in = replayed(real)
    assert stand_in.splitlines()[0] == real.splitlines()[0]
    assert stand_in.splitlines()[-2] not in real
    assert type(serialization.load_pem_private_key(stand_in.encode(), None)) is type(key)


def test_a_service_account_keeps_its_addresses_and_gets_a_key():
    real = pem(ec.generate_private_key(ec.SECP256R1()))
    account = {"type": "service_account", "token_uri": "https://x.test/t", "private_key": real}
    for encode, decode in ((str, str), (b64, base64.b64decode)):
        stand_in = json.loads(decode(from_a_variable(encode(json.dumps(account)))))
        assert stand_in | {"private_key": real} == account
        assert serialization.load_pem_private_key(stand_in["private_key"].encode(), None)
        assert real.splitlines()[2] not in stand_in["private_key"]


def test_a_connection_string_loses_only_its_secret():
    url = from_a_variable("postgres://ann:pear-5512@db.test/orchard")
    assert PLACEHOLDER.sub("*", url) == "postgres://ann:*@db.test/orchard"
    name, key, _ = from_a_variable(f"AccountName=orchard;AccountKey={KEY};").split(";")
    assert name == "AccountName=orchard"
    assert base64.b64decode(key.partition("=")[2], validate=True).startswith(b"redacted-")


@pytest.mark.parametrize(
    ("secret", "layout"),
    [
        ("47110815", r"\d+"),
        (f"ann:{RANDOM}", "[0-9a-f]+:[0-9a-f]+"),
        (f"xoxb-{RANDOM}", r"xoxb-\w+"),
        (f"{RANDOM}-us6", r"\w+-us6"),
    ],
)
def test_a_variable_keeps_the_layout_that_a_server_checks(secret, layout):
    assert re.fullmatch(layout, stand_in := from_a_variable(secret))
    assert secret not in stand_in
    assert RANDOM not in stand_in


def test_hex_stays_hex():
    real = "3f2b8c1e-9d4a-4e7b-8a6c-5b1d2e3f4a5b"
    assert uuid.UUID(from_a_variable(real)) != uuid.UUID(real)
    assert len(bytes.fromhex(from_a_variable(real.replace("-", "")))) == 16


@pytest.mark.parametrize(
    "secret", [KEY, b64(f"A:{RANDOM}"), b64(f"Ann:{RANDOM}"), b64(f"An:{RANDOM}"), "0f1e" * 8]
)
def test_a_stand_in_is_recognised_before_it_reaches_an_api(secret):
    assert holds_stand_in(from_a_variable(secret))
    assert not holds_stand_in(secret)
