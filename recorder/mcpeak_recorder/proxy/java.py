"""Java's trust stores: reading the one that a server names, and writing the one that it gets."""

import hashlib
import re
import struct
from collections.abc import Iterator, Mapping, Sequence
lazy import shlex

lazy from cryptography.hazmat.primitives.serialization import Encoding, pkcs12

STORE_PASSWORD = "changeit"
_JKS_MAGIC, _JKS_VERSION, _TRUSTED_CERTIFICATE = 0xFEEDFEED, 2, 2
# In rising order of precedence, with the command line before the last.
_OPTION_VARIABLES = ("JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "JAVA_OPTS")
_PROPERTY = r"(?s)-Djavax\.net\.ssl\.(trustStore|trustStorePassword)=(.*)"


def trusted_by_options(command: Sequence[str], environ: Mapping[str, str]) -> list[bytes]:
    """The certificates, as DER, of the store that `javax.net.ssl.trustStore` names."""
    words = [word for name in _OPTION_VARIABLES for word in _words(environ.get(name))]
    words += [*command, *_words(environ.get("_JAVA_OPTIONS"))]
    found = (re.fullmatch(_PROPERTY, word) for word in words if word.startswith("-D"))
    properties = {match[1]: match[2] for match in found if match}
    if "trustStore" not in properties:
        return []
    with open(properties["trustStore"], "rb") as file:
        store = file.read()
    if store.startswith(_JKS_MAGIC.to_bytes(4)):
        return list(_read_jks(store))
    loaded = pkcs12.load_pkcs12(store, properties.get("trustStorePassword", "").encode() or None)
    return [each.certificate.public_bytes(Encoding.DER) for each in loaded.additional_certs]


def trust_store(certificates: Sequence[bytes]) -> bytes:
    """JKS, which holds DER as it is. PKCS #12 would have each run parse the system's bundle."""
    store = struct.pack(">III", _JKS_MAGIC, _JKS_VERSION, len(certificates))
    for number, der in enumerate(certificates):
        alias, created = b"%08d" % number, 0
        store += struct.pack(">IH8sQ", _TRUSTED_CERTIFICATE, len(alias), alias, created)
        store += struct.pack(">H5sI", 5, b"X.509", len(der)) + der
    keyed = STORE_PASSWORD.encode("utf-16-be") + b"Mighty Aphrodite" + store
    return store + hashlib.sha1(keyed, usedforsecurity=False).digest()


def _words(options: str | None) -> list[str]:
    return shlex.split(options) if options else []


def _read_jks(store: bytes) -> Iterator[bytes]:
    position = 8

    def take(size: int) -> bytes:
        nonlocal position
        position += size
        if position > len(store):
            raise ValueError("it is cut short")
        return store[position - size : position]

    def field(size_of_length: int) -> bytes:
        return take(int.from_bytes(take(size_of_length)))

    for _ in range(int.from_bytes(take(4))):
        kind, _alias, _created = int.from_bytes(take(4)), field(2), take(8)
        chain_length = 1
        if kind != _TRUSTED_CERTIFICATE:
            _private_key, chain_length = field(4), int.from_bytes(take(4))
        for _ in range(chain_length):
            _format, der = field(2), field(4)
            yield der
