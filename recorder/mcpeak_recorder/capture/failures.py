"""Naming why an API gave no answer, and telling the user when a setting would mend it."""

import socket
import ssl

from mcpeak_recorder.base.errors import UserError
from mcpeak_recorder.capture.upstream import ProxyError
from mcpeak_recorder.proxy.messages import Address
from mcpeak_recorder.summary import Notes

_KINDS = {
    ProxyError: "proxy refused",
    ssl.SSLCertVerificationError: "certificate not trusted",
    ssl.SSLError: "TLS failed",
    socket.gaierror: "name not found",
    TimeoutError: "timed out",
    ConnectionResetError: "connection reset",
}


def explain(error: Exception, address: Address, notes: Notes) -> str:
    """The kind of failure, which is all that a recording keeps of it."""
    if isinstance(error, ssl.SSLCertVerificationError):
        notes.problems.add(
            f"The certificate of {address} is not trusted: {error.verify_message}. If it comes "
            "from a private authority, name that as ca_file under [upstream] in mcpeak.toml."
        )
    elif isinstance(error, ssl.SSLError) and "ALERT" in str(error):
        notes.problems.add(
            f"{address} ended the TLS handshake ({error.reason}). If it wants a client "
            "certificate, name one as client_certificate under [upstream] in mcpeak.toml."
        )
    elif isinstance(error, UserError):
        notes.problems.add(str(error))
    elif isinstance(error, ProxyError):
        notes.problems.add(f"Your proxy gave no connection to {address}: {error}.")
    kinds = (kind for cause, kind in _KINDS.items() if isinstance(error, cause))
    return next(kinds, "could not connect")
