"""Which certificate authorities are trusted: by us towards the API, and by the server."""

import binascii
import contextlib
import json
import logging
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
lazy import ssl

lazy import certifi

from mcpeak_recorder.base.errors import UserError
from mcpeak_recorder.proxy import java
from mcpeak_recorder.settings import Settings

_log = logging.getLogger(__name__)

BUNDLE_VARIABLES = (
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "AWS_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "npm_config_cafile",
)
"""With SSL_CERT_FILE, the variables in which clients look for their authorities."""
_CERTIFICATE = r"-----BEGIN CERTIFICATE-----([^-]+)-----END CERTIFICATE-----"
_AUTHORITY_HINT = "SSL_CERT_FILE and [upstream] ca_file each name a file of PEM certificates."
_IDENTITY_HINT = "client_certificate names one PEM file: a certificate and its unencrypted key."


class Trust:
    """SSL_CERT_FILE or the system's bundle, and what the server was told to trust besides.

    Certificates are held as DER.
    """

    def __init__(
        self, command: Sequence[str], environ: Mapping[str, str], settings: Settings
    ) -> None:
        self._identity = settings.client_certificate
        self.for_node = _if_readable([environ.get("NODE_EXTRA_CA_CERTS")])
        found = _certificates_in(environ.get("SSL_CERT_FILE") or _system_bundle())
        if settings.ca_file:
            found += _certificates_in(settings.ca_file)
        found += self.for_node
        found += _if_readable(map(environ.get, BUNDLE_VARIABLES))
        found += _if_readable(environ.get("SSL_CERT_DIR", "").split(os.pathsep))
        try:
            found += java.trusted_by_options(command, environ)
        except (OSError, ValueError) as error:
            _log.debug("Java's trust store is passed over: %r", error)
        self.certificates = list(dict.fromkeys(found))
        if settings.ca_file or self._identity:
            self.client_context(http2=False)  # A bad file is reported before the server starts.

    def client_context(self, http2: bool) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.set_alpn_protocols(["h2", "http/1.1"] if http2 else ["http/1.1"])
        # An intermediate authority may be the anchor, as it may for curl, Go, Java and Python.
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        with _explained("a trusted certificate", _AUTHORITY_HINT):
            context.load_verify_locations(cadata=_pem(self.certificates).decode())
        if self._identity:
            with _explained(self._identity, _IDENTITY_HINT):
                context.load_cert_chain(self._identity, password="")
        return context


def write_trust(folder: str, ours: bytes, trust: Trust | None) -> None:
    """Write the run's certificate, and any others, in each form that a client reads."""
    others, for_node = (trust.certificates, trust.for_node) if trust else ([], [])
    files = {
        "ca.pem": _pem([ours]),
        "bundle.pem": _pem([ours, *others]),
        "node.pem": _pem([ours, *for_node]),
        "java.jks": java.trust_store([ours, *others]),
        # Last, because the Node preload waits for it.
        "ready": b"",
    }
    for name, content in files.items():
        with open(os.path.join(folder, name), "wb") as file:
            file.write(content)


def _pem(certificates: Iterable[bytes]) -> bytes:
    return b"".join(
        b"-----BEGIN CERTIFICATE-----\n%s\n-----END CERTIFICATE-----\n"
        % binascii.b2a_base64(der, wrapcol=64, newline=False)
        for der in certificates
    )


def _certificates_in(path: str) -> list[bytes]:
    with _explained(path, _AUTHORITY_HINT), open(path, "rb") as file:
        data = file.read()
        text = data.decode(json.detect_encoding(data), "replace")
        if not (found := re.findall(_CERTIFICATE, text)):
            raise ValueError("it holds no certificate")
        return [binascii.a2b_base64(each) for each in found]


def _if_readable(paths: Iterable[str | None]) -> list[bytes]:
    """From files and folders. Clients pass over those that they cannot read, and so do we."""
    found = []
    for path in dict.fromkeys(filter(None, paths)):
        try:
            if os.path.isdir(path):
                found += _if_readable(each.path for each in os.scandir(path) if each.is_file())
            else:
                found += _certificates_in(path)
        except (UserError, OSError) as error:
            _log.debug("Passed over: %s", error)
    return found


@contextlib.contextmanager
def _explained(what: str, hint: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise UserError(f"Cannot use {what} for TLS: {cause}.", hint) from None


def _system_bundle() -> str:
    return ssl.get_default_verify_paths().cafile or certifi.where()
