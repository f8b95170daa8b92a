"""The two kinds of X.509 certificate that a run needs, laid out as in RFC 5280.

`cryptography` makes the keys and signatures. Its certificate builder is not used, because
importing it adds a quarter to the replay of a small suite.
"""

import binascii
import os
import time

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec

Key = ec.EllipticCurvePrivateKey

_INTEGER, _BITS, _OCTETS, _OID, _TEXT, _TIME, _SEQUENCE, _SET = 2, 3, 4, 6, 12, 0x17, 0x30, 0x31
_TRUE = b"\x01\x01\xff"
_DAY = 86400
_ISSUER = b"MCPeak, for one run"


class _EcdsaWithSha256(ec.ECDSA):
    """The parent's constructor imports every cipher, to check an option that is not used here."""

    algorithm = hashes.SHA256()
    deterministic_signing = False

    def __init__(self) -> None:
        pass


def _der(tag: int, *parts: bytes) -> bytes:
    content = b"".join(parts)
    size = len(content)
    length = [size] if size < 128 else [0x81, size] if size < 256 else [0x82, *size.to_bytes(2)]
    return bytes([tag, *length]) + content


def _oid(encoded: str) -> bytes:
    return _der(_OID, bytes.fromhex(encoded))


_ECDSA_WITH_SHA256 = _der(_SEQUENCE, _oid("2a8648ce3d040302"))
_EC_PUBLIC_KEY, _P256 = _oid("2a8648ce3d0201"), _oid("2a8648ce3d030107")
_COMMON_NAME, _SERVER_AUTH = _oid("550403"), _oid("2b06010505070301")
_KEY_ID, _KEY_USAGE, _ALTERNATIVE_NAME = _oid("551d0e"), _oid("551d0f"), _oid("551d11")
_CONSTRAINTS, _ISSUER_KEY_ID, _PURPOSES = _oid("551d13"), _oid("551d23"), _oid("551d25")


def new_key() -> Key:
    return ec.generate_private_key(ec.SECP256R1())


def authority_certificate(key: Key) -> bytes:
    is_authority = _extension(_CONSTRAINTS + _TRUE, _der(_SEQUENCE, _TRUE))
    signs_certificates = _extension(_KEY_USAGE + _TRUE, _der(_BITS, b"\x01\x06"))
    return _certificate(_ISSUER, key, key, is_authority + signs_certificates)


def host_identity(host: str, authority: Key) -> bytes:
    """A new key and its certificate, in one PEM text."""
    import ipaddress

    try:
        # Given a bare address, npm's proxy agent checks the certificate for "localhost".
        name = _der(0x87, ipaddress.ip_address(host).packed) + _der(0x82, b"localhost")
    except ValueError:
        name = _der(0x82, host.encode("idna"))
    extensions = _extension(_ALTERNATIVE_NAME, _der(_SEQUENCE, name))
    extensions += _extension(_PURPOSES, _der(_SEQUENCE, _SERVER_AUTH))
    key = new_key()
    secret = _der(_OCTETS, key.private_numbers().private_value.to_bytes(32))
    private = _der(_SEQUENCE, _der(_INTEGER, b"\x01"), secret, _der(0xA0, _P256))
    return _pem(b"EC PRIVATE KEY", private) + _certificate(b"MCPeak", key, authority, extensions)


def _certificate(subject: bytes, key: Key, issuer: Key, extensions: bytes) -> bytes:
    extensions += _extension(_KEY_ID, _der(_OCTETS, _point(key)[-20:]))
    extensions += _extension(_ISSUER_KEY_ID, _der(_SEQUENCE, _der(0x80, _point(issuer)[-20:])))
    signed = _der(
        _SEQUENCE,
        _der(0xA0, _der(_INTEGER, b"\x02")),
        _der(_INTEGER, b"\x01", os.urandom(15)),
        _ECDSA_WITH_SHA256,
        _name(_ISSUER),
        _der(_SEQUENCE, _in_days(-1), _in_days(90)),
        _name(subject),
        _der(_SEQUENCE, _der(_SEQUENCE, _EC_PUBLIC_KEY, _P256), _der(_BITS, b"\0", _point(key))),
        _der(0xA3, _der(_SEQUENCE, extensions)),
    )
    signature = _der(_BITS, b"\0", issuer.sign(signed, _EcdsaWithSha256()))
    return _pem(b"CERTIFICATE", _der(_SEQUENCE, signed, _ECDSA_WITH_SHA256, signature))


def _extension(identifier: bytes, value: bytes) -> bytes:
    return _der(_SEQUENCE, identifier, _der(_OCTETS, value))


def _name(common_name: bytes) -> bytes:
    return _der(_SEQUENCE, _der(_SET, _der(_SEQUENCE, _COMMON_NAME, _der(_TEXT, common_name))))


def _in_days(days: int) -> bytes:
    moment = time.gmtime(time.time() + days * _DAY)
    return _der(_TIME, time.strftime("%y%m%d%H%M%SZ", moment).encode())


def _point(key: Key) -> bytes:
    numbers = key.public_key().public_numbers()
    return b"\x04" + numbers.x.to_bytes(32) + numbers.y.to_bytes(32)


def _pem(label: bytes, der: bytes) -> bytes:
    lines = b"".join(binascii.b2a_base64(der[at : at + 48]) for at in range(0, len(der), 48))
    return b"-----BEGIN %s-----\n%s-----END %s-----\n" % (label, lines, label)
