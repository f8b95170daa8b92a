"""A certificate authority that lives in memory, for one run."""

import datetime
import ipaddress
import os
import threading
lazy import ssl

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from cryptography.x509.oid import ExtendedKeyUsageOID

_ISSUER = "MCPeak, for one run"
_VALID_FOR = datetime.timedelta(days=90)
_SIGNS_CERTIFICATES = x509.KeyUsage(
    digital_signature=False,
    content_commitment=False,
    key_encipherment=False,
    data_encipherment=False,
    key_agreement=False,
    key_cert_sign=True,
    crl_sign=True,
    encipher_only=False,
    decipher_only=False,
)


class Authority:
    def __init__(self, private_folder: str) -> None:
        self._key = ec.generate_private_key(ec.SECP256R1())
        certificate = self._sign(
            _describe(_ISSUER, self._key)
            .add_extension(x509.BasicConstraints(ca=True, path_length=None), critical=True)
            .add_extension(_SIGNS_CERTIFICATES, critical=True)
        )
        self.der = certificate.public_bytes(Encoding.DER)
        self._folder = private_folder
        self._contexts: dict[str, ssl.SSLContext] = {}
        self._lock = threading.Lock()

    def context_for(self, host: str) -> ssl.SSLContext:
        """Server-side TLS as `host`, or as the name that the client's handshake asks for."""
        with self._lock:
            if host not in self._contexts:
                self._contexts[host] = self._new_context(host)
            return self._contexts[host]

    def _new_context(self, host: str) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.set_alpn_protocols(["h2", "http/1.1"])
        context.num_tickets = 0
        context.sni_callback = self._follow_server_name
        # The ssl module reads keys from files only. The authority's own key is never written.
        path = os.path.join(self._folder, "host.pem")
        with open(path, "wb") as file:
            file.write(self._identity(host))
        context.load_cert_chain(path)
        os.unlink(path)
        return context

    def _follow_server_name(
        self, connection: ssl.SSLSocket | ssl.SSLObject, name: str | None, _: object
    ) -> None:
        if name:
            connection.context = self.context_for(name)
            vars(connection)["requested_name"] = name

    def _identity(self, host: str) -> bytes:
        """A new key and its certificate, in one PEM text."""
        key = ec.generate_private_key(ec.SECP256R1())
        for_servers = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH])
        certificate = self._sign(
            _describe("MCPeak", key)
            .add_extension(x509.SubjectAlternativeName(_names_of(host)), critical=False)
            .add_extension(for_servers, critical=False)
        )
        secret = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        return secret + certificate.public_bytes(Encoding.PEM)

    def _sign(self, subject: x509.CertificateBuilder) -> x509.Certificate:
        key_id = x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key())
        issued = subject.issuer_name(_name(_ISSUER)).add_extension(key_id, critical=False)
        return issued.sign(self._key, hashes.SHA256())


def _describe(common_name: str, key: ec.EllipticCurvePrivateKey) -> x509.CertificateBuilder:
    now = datetime.datetime.now(datetime.UTC)
    return (
        x509.CertificateBuilder()
        .subject_name(_name(common_name))
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - datetime.timedelta(days=1))
        .not_valid_after(now + _VALID_FOR)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
    )


def _name(common_name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, common_name)])


def _names_of(host: str) -> list[x509.GeneralName]:
    try:
        # Given a bare address, npm's proxy agent checks the certificate for "localhost".
        return [x509.IPAddress(ipaddress.ip_address(host)), x509.DNSName("localhost")]
    except ValueError:
        return [x509.DNSName(host.encode("idna").decode())]
