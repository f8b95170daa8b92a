"""Stand-ins that keep the form which a server parses: base64, a JWT, a private key.

Only responses and variables need them, since those are what a replayed server reads.
"""

from binascii import a2b_base64, b2a_base64
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from itertools import cycle, islice
from re import Match
lazy from base64 import urlsafe_b64decode, urlsafe_b64encode

lazy from cryptography.exceptions import UnsupportedAlgorithm
lazy from cryptography.hazmat.primitives import serialization
lazy from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa

from mcpeak_recorder.base import jsontext
from mcpeak_recorder.redaction import placeholders
from mcpeak_recorder.redaction.patterns import lazy
from mcpeak_recorder.redaction.text import is_json, is_json_like, to_bytes, to_text

type Redact = Callable[[bytes], bytes]

_HEX_START = "facade"
# The base64 of `redacted-secret-` at each of its three offsets.
_MARKS = (f"{_HEX_START}00", "cmVkYWN0ZWQtc2VjcmV0", "ZGFjdGVkLXNlY3JldC0", "ZWRhY3RlZC1zZWNyZXQt")
_YEAR_2100 = 4102444800
_PER_TOKEN_CLAIMS = ("jti", "nonce", "sid", "at_hash", "c_hash", "uti", "aio", "rh")
_JWT = lazy(rb"(eyJ[\w-]++)\.(eyJ[\w-]++)\.[\w-]*+")
_STAND_IN_CLAIMS = lazy(rb"\.(eyJ[\w-]++)(?=\.redacted-secret-)")
_BASE64 = lazy(rb"(?:[A-Za-z0-9+/]{4}){3,}+(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?")
_TEXT = lazy(rb"[\s -~]++")
_SHORT_USER = lazy(rb"[A-Za-z_-]{1,12}:")
_PEM = lazy(rb"-----BEGIN (RSA |EC |OPENSSH |)PRIVATE KEY-----")
_KEY_STAND_IN = lazy(
    rb"redacted-secret-[0-9]{8}\.(rsa|p256|p384|p521|ed25519)-(pkcs8|traditional|openssh)\.pem"
)
_HEX = lazy(r"(?P<prefix>(?:0x)?)(?P<digits>(?>[0-9A-Fa-f]{2}-?){16,})")
# Such as Slack's `xoxb-`, and the data centre that ends a Mailchimp key.
_AFFIXED = lazy(
    r"(?P<prefix>(?:[a-z]{2,4}[-_](?:live_|test_)?)?)[\w-]{24,}?(?P<suffix>(?:-[a-z]{2}\d\d?)?)"
)
_SEPARATOR = lazy(r"[:,]")
_FORMATS = {b"": b"pkcs8", b"OPENSSH ": b"openssh"}


def in_form_of(value: bytes, placeholder: bytes, redact: Redact) -> bytes:
    """What to store for a secret. `redact` hides the secrets of a document that it encodes."""
    plain = placeholders.as_text(placeholder)
    if jwt := _JWT.fullmatch(value):
        with suppress(ValueError):
            return b".".join([jwt[1], _claims(jwt[2], redact), plain])
    if pem := _PEM.match(value):
        # A real key in a committed file would set off every secret scanner, so replay makes it.
        return b"%s.%s-%s.pem" % (plain, _algorithm(value), _FORMATS.get(pem[1], b"traditional"))
    if (content := _decoded(value)) is not None:
        return b2a_base64(_content(content, plain, redact), newline=False)
    return placeholder


def in_layout_of(value: str, placeholder: bytes) -> str | None:
    """For a variable that a server converts, splits or checks for its vendor's prefix."""
    if value.isdigit():
        return placeholders.as_number(placeholder).decode()
    filler = _HEX_START + placeholders.as_text(placeholder).decode().rpartition("-")[2]
    if hexadecimal := _HEX.fullmatch(value):
        digits, groups = cycle(filler), hexadecimal["digits"].split("-")
        body = "-".join("".join(islice(digits, len(group))) for group in groups)
        return hexadecimal["prefix"] + body
    if affixed := _AFFIXED.fullmatch(value):
        prefix, suffix = affixed["prefix"], affixed["suffix"]
        return prefix + filler + suffix if prefix or suffix else None
    if 1 <= len(separators := _SEPARATOR.findall(value)) <= 9:
        return "".join(f"{filler}0{n}{mark}" for n, mark in enumerate([*separators, ""]))
    return None


def is_encoded_stand_in(value: bytes) -> bool:
    return b"redacted-secret-" in (_decoded(value) or b"")


def holds_stand_in(text: str) -> bool:
    """Whether a request has one in base64 or hex, where it does not read as a placeholder."""
    return any(mark in text for mark in _MARKS)


def usable(stand_in: str) -> str:
    """A variable's stored stand-in, as the server gets it."""
    data = to_bytes(stand_in)
    if (content := _decoded(data)) is not None:
        return b2a_base64(with_keys(content), newline=False).decode()
    return to_text(with_keys(data))


def with_claims(data: bytes, redact: Redact) -> bytes:
    """Redact the claims of each JWT's stand-in again, by what has been learnt or chosen since."""

    def redacted(jwt: Match[bytes]) -> bytes:
        with suppress(ValueError):
            return b"." + _claims(jwt[1], redact)
        return jwt[0]

    return _STAND_IN_CLAIMS.sub(redacted, data) if b".redacted-secret-" in data else data


def with_keys(data: bytes) -> bytes:
    """Put a key that signs where a private key was."""
    if b".pem" not in data:
        return data
    line_break = b"\\n" if is_json_like(data) else b"\n"
    return _KEY_STAND_IN.sub(lambda key: _new_key(*key.groups()).replace(b"\n", line_break), data)


def _decoded(value: bytes) -> bytes | None:
    """Most keys are valid base64 by chance. Padding, or text inside, shows that one is meant so."""
    if not _BASE64.fullmatch(value):
        return None
    content = a2b_base64(value)
    return content if value.endswith(b"=") or _TEXT.fullmatch(content) else None


def _content(content: bytes, placeholder: bytes, redact: Redact) -> bytes:
    if not _TEXT.fullmatch(content):
        # Ciphers insist on the length of their key.
        return placeholder.ljust(len(content), b".")
    if _PEM.match(content):
        return in_form_of(content, placeholder, redact)
    if content.startswith(b"{") and is_json(content):
        hidden = redact(content)
        return hidden if b"redacted-secret-" in hidden else b'{"value":"%s"}' % placeholder
    if b":" in content:
        user = _SHORT_USER.match(content)
        has_password = user and len(content) - user.end() >= 12
        return (user[0] if user and has_password else b"user:") + placeholder
    return placeholder


def _claims(encoded: bytes, redact: Redact) -> bytes:
    claims = jsontext.parse(urlsafe_b64decode(encoded + b"=="))
    kept = {name: value for name, value in claims.items() if name not in _PER_TOKEN_CLAIMS}
    return urlsafe_b64encode(redact(jsontext.encode(kept | {"exp": _YEAR_2100}))).rstrip(b"=")


def _algorithm(pem: bytes) -> bytes:
    try:
        if b"OPENSSH" in pem:
            key: object = serialization.load_ssh_private_key(pem, None)
        else:
            key = serialization.load_pem_private_key(pem, None, unsafe_skip_rsa_key_validation=True)
    except ValueError, TypeError, UnsupportedAlgorithm:
        return b"p256" if b" EC " in pem else b"rsa"
    if isinstance(key, ec.EllipticCurvePrivateKey):
        return b"p%d" % (key.key_size if key.key_size in (384, 521) else 256)
    return b"ed25519" if isinstance(key, ed25519.Ed25519PrivateKey) else b"rsa"


@cache
def _new_key(algorithm: bytes, layout: bytes) -> bytes:
    curves = {b"p256": ec.SECP256R1(), b"p384": ec.SECP384R1(), b"p521": ec.SECP521R1()}
    key: rsa.RSAPrivateKey | ec.EllipticCurvePrivateKey | ed25519.Ed25519PrivateKey
    if algorithm in curves:
        key = ec.generate_private_key(curves[algorithm])
    elif algorithm == b"ed25519":
        key = ed25519.Ed25519PrivateKey.generate()
    else:
        key = rsa.generate_private_key(65537, 2048)
    layouts = {
        b"pkcs8": serialization.PrivateFormat.PKCS8,
        b"traditional": serialization.PrivateFormat.TraditionalOpenSSL,
        b"openssh": serialization.PrivateFormat.OpenSSH,
    }
    pem = key.private_bytes(
        serialization.Encoding.PEM, layouts[layout], serialization.NoEncryption()
    )
    return pem.strip()
