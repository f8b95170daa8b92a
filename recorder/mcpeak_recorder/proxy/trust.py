"""Which certificate authorities are trusted: by us towards the API, and by the server."""

import binascii
import contextlib
import hashlib
import os
import re
import struct
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

from mcpeak_recorder.errors import UserError
from mcpeak_recorder.settings import Settings

if TYPE_CHECKING:
    import ssl

_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----([^-]+)-----END CERTIFICATE-----")


class Trust:
    """SSL_CERT_FILE or the system's bundle, and what the server was told to trust besides."""

    def __init__(self, environ: Mapping[str, str], settings: Settings) -> None:
        self._identity = settings.client_certificate
        self._node_extra = environ.get("NODE_EXTRA_CA_CERTS")
        named = (environ.get("SSL_CERT_FILE") or _system_bundle(), settings.ca_file)
        extra = filter(None, (environ.get("REQUESTS_CA_BUNDLE"), self._node_extra))
        self._files = list(dict.fromkeys(filter(None, (*named, *filter(os.path.isfile, extra)))))
        if settings.ca_file or self._identity or not os.path.isfile(self._files[0]):
            self.client_context(http2=False)

    def client_context(self, http2: bool) -> "ssl.SSLContext":
        import ssl

        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.set_alpn_protocols(["h2", "http/1.1"] if http2 else ["http/1.1"])
        for path in self._files:
            with _reading(path, "SSL_CERT_FILE and [upstream] ca_file name PEM certificates."):
                context.load_verify_locations(path)
        if self._identity:
            hint = "client_certificate names one PEM file: a certificate and its unencrypted key."
            with _reading(self._identity, hint):
                context.load_cert_chain(self._identity, password="")
        return context

    def bundles(self) -> tuple[bytes, bytes]:
        """All trusted certificates, and those that Node needs beside its own."""
        return _joined(self._files), _joined(p for p in self._files if p == self._node_extra)


def write_trust(folder: str, ours: bytes, trust: Trust | None) -> None:
    """Write the run's certificate, and any others, in each form that a client reads."""
    bundle, node = (ours + others for others in (trust.bundles() if trust else (b"", b"")))
    files = {"bundle.pem": bundle, "java.jks": _java_keystore(bundle), "node.pem": node}
    # The Node preload waits for the last of these.
    for name, content in (files | {"ca.pem": ours, "ready": b""}).items():
        with open(os.path.join(folder, name), "wb") as file:
            file.write(content)


@contextlib.contextmanager
def _reading(path: str, hint: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UserError(f"Cannot use the certificate file {path}: {error.strerror}", hint) from None


def _system_bundle() -> str:
    import ssl

    if bundle := ssl.get_default_verify_paths().cafile:
        return bundle
    import certifi

    return certifi.where()


def _joined(paths: Iterable[str]) -> bytes:
    parts = []
    for path in paths:
        with open(path, "rb") as file:
            parts.append(file.read())
    return b"\n".join(parts)


def _java_keystore(bundle: bytes) -> bytes:
    """JKS by hand, as the cryptography release that mitmproxy 11 needs writes no Java stores."""
    certificates = [binascii.a2b_base64(text) for text in _CERTIFICATE.findall(bundle)]
    store = struct.pack(">III", 0xFEEDFEED, 2, len(certificates)) + b"".join(
        struct.pack(">IH8sQH5sI", 2, 8, b"%08d" % alias, 0, 5, b"X.509", len(der)) + der
        for alias, der in enumerate(certificates)
    )
    return store + hashlib.sha1(b"Mighty Aphrodite" + store, usedforsecurity=False).digest()
