"""A certificate authority that lives in memory, for one run."""

import datetime
import ipaddress
import os
import threading
from typing import TYPE_CHECKING

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID

if TYPE_CHECKING:
    import ssl

_NAME = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "MCPeak, for one run")])
_PEM = serialization.Encoding.PEM


class Authority:
    def __init__(self, private_folder: str) -> None:
        self._key = ec.generate_private_key(ec.SECP256R1())
        self._folder = private_folder
        self._contexts: dict[str, ssl.SSLContext] = {}
        self._lock = threading.Lock()
        signs_certificates = x509.KeyUsage(
            False, False, False, False, False, True, True, False, False
        )
        self.pem = self._sign(_NAME, self._key, x509.BasicConstraints(True, 0), signs_certificates)

    def context_for(self, host: str) -> "ssl.SSLContext":
        """Server-side TLS as `host`, or as the name that the client's handshake asks for."""
        with self._lock:
            if host not in self._contexts:
                self._contexts[host] = self._new_context(host)
            return self._contexts[host]

    def _new_context(self, host: str) -> "ssl.SSLContext":
        import ssl

        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.set_alpn_protocols(["h2", "http/1.1"])
        context.num_tickets = 0
        context.sni_callback = self._follow_server_name
        # The ssl module reads keys from files only. The authority's own key is never written.
        path = os.path.join(self._folder, "host.pem")
        with open(path, "wb") as file:
            file.write(self._issue(host))
        context.load_cert_chain(path)
        os.unlink(path)
        return context

    def _follow_server_name(
        self, connection: "ssl.SSLSocket | ssl.SSLObject", name: str | None, _: object
    ) -> None:
        if name:
            connection.context = self.context_for(name)
            vars(connection)["requested_name"] = name

    def _issue(self, host: str) -> bytes:
        key = ec.generate_private_key(ec.SECP256R1())
        try:
            name: x509.GeneralName = x509.IPAddress(ipaddress.ip_address(host))
        except ValueError:
            name = x509.DNSName(host)
        subject = x509.Name([x509.NameAttribute(x509.NameOID.ORGANIZATION_NAME, "MCPeak")])
        secret = key.private_bytes(
            _PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        serves = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH])
        return secret + self._sign(subject, key, x509.SubjectAlternativeName([name]), serves)

    def _sign(
        self, subject: x509.Name, key: ec.EllipticCurvePrivateKey, *extensions: x509.ExtensionType
    ) -> bytes:
        now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
        builder = x509.CertificateBuilder(
            _NAME, subject, key.public_key(), x509.random_serial_number(), now - day, now + 90 * day
        )
        for extension in (
            *extensions,
            x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()),
        ):
            builder = builder.add_extension(extension, isinstance(extension, x509.BasicConstraints))
        return builder.sign(self._key, hashes.SHA256()).public_bytes(_PEM)
