"""Keeping other users of the machine away from the proxy."""

import binascii
import hmac
import os
import socket
import sys

from mcpeak_recorder.base.tcp_table import ESTABLISHED, tcp_sockets


class Guard:
    def __init__(self) -> None:
        self.user_and_password = f"mcpeak:{os.urandom(16).hex()}"
        self.credentials = binascii.b2a_base64(self.user_and_password.encode()).decode().strip()

    def admits(self, connection: socket.socket, authorization: str) -> bool:
        """The run's password opens the proxy. Java sends none, so the socket's owner counts too."""
        expected = f"Basic {self.credentials}".encode()
        return hmac.compare_digest(authorization.encode(), expected) or _is_ours(connection)


def _is_ours(connection: socket.socket) -> bool:
    if sys.platform != "linux":
        return False
    (host, its_port), (_, our_port) = connection.getpeername(), connection.getsockname()
    # Only established sockets name their owner.
    return host == "127.0.0.1" and any(
        entry.is_local and entry.state == ESTABLISHED and entry.user == os.geteuid()
        for entry in tcp_sockets()
        if (entry.local_port, entry.remote_port) == (its_port, our_port)
    )
