"""Which certificate authorities are trusted: by us towards the API, and by the server."""

import binascii
import contextlib
import json
import os
import re
import struct
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from mcpeak_recorder.base.errors import UserError
from mcpeak_recorder.settings import Settings

if TYPE_CHECKING:
    import ssl

_CERTIFICATE = r"-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----"
_AUTHORITY_HINT = "SSL_CERT_FILE and [upstream] ca_file each name a file of PEM certificates."
_IDENTITY_HINT = "client_certificate names one PEM file: a certificate and its unencrypted key."


class Trust:
    """SSL_CERT_FILE or the system's bundle, and what the server was told to trust besides."""

    def __init__(self, environ: Mapping[str, str], settings: Settings) -> None:
        self._identity = settings.client_certificate
        self.for_node = _if_readable(environ.get("NODE_EXTRA_CA_CERTS"))
        named = (environ.get("SSL_CERT_FILE") or _system_bundle(), settings.ca_file)
        found = [pem for path in filter(None, named) for pem in _certificates_in(path)]
        found += self.for_node + _if_readable(environ.get("REQUESTS_CA_BUNDLE"))
        self.certificates = list(dict.fromkeys(found))
        if settings.ca_file or self._identity:
            self.client_context(http2=False)

    def client_context(self, http2: bool) -> ssl.SSLContext:
        import ssl

        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.set_alpn_protocols(["h2", "http/1.1"] if http2 else ["http/1.1"])
        with _explained("a trusted certificate", _AUTHORITY_HINT):
            context.load_verify_locations(cadata="\n".join(self.certificates))
        if self._identity:
            with _explained(self._identity, _IDENTITY_HINT):
                context.load_cert_chain(self._identity, password="")
        return context


def write_trust(folder: str, ours: bytes, trust: Trust | None) -> None:
    """Write the run's certificate, and any others, in each form that a client reads."""
    others, for_node = (trust.certificates, trust.for_node) if trust else ([], [])
    files = {
        "ca.pem": ours,
        "bundle.pem": ours + "\n".join(others).encode(),
        "node.pem": ours + "\n".join(for_node).encode(),
        "java.jks": _java_keystore([ours.decode(), *others]),
        # Last, because the Node preload waits for it.
        "ready": b"",
    }
    for name, content in files.items():
        with open(os.path.join(folder, name), "wb") as file:
            file.write(content)


def _certificates_in(path: str) -> list[str]:
    with _explained(path, _AUTHORITY_HINT), open(path, "rb") as file:
        data = file.read()
        text = data.decode(json.detect_encoding(data), "replace")
        if not (found := re.findall(_CERTIFICATE, text)):
            raise ValueError("it holds no certificate")
        return [pem for pem in found if _der(pem)]


def _der(pem: str) -> bytes:
    return binascii.a2b_base64(pem.split("-----")[2])


def _if_readable(path: str | None) -> list[str]:
    with contextlib.suppress(UserError):
        return _certificates_in(path) if path else []
    return []


@contextlib.contextmanager
def _explained(what: str, hint: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise UserError(f"Cannot use {what} for TLS: {cause}.", hint) from None


def _system_bundle() -> str:
    import ssl

    if bundle := ssl.get_default_verify_paths().cafile:
        return bundle
    import certifi

    return certifi.where()


def _java_keystore(certificates: list[str]) -> bytes:
    """JKS by hand, as the cryptography release that mitmproxy 11 needs writes no Java stores."""
    import hashlib

    entries = [_der(pem) for pem in certificates]
    store = struct.pack(">III", 0xFEEDFEED, 2, len(entries)) + b"".join(
        struct.pack(">IH8sQH5sI", 2, 8, b"%08d" % alias, 0, 5, b"X.509", len(der)) + der
        for alias, der in enumerate(entries)
    )
    return store + hashlib.sha1(b"Mighty Aphrodite" + store, usedforsecurity=False).digest()
