"""Keeping other users of the machine away from the proxy."""

import binascii
import os
import socket
import sys


class Guard:
    def __init__(self) -> None:
        self.user_and_password = f"mcpeak:{os.urandom(16).hex()}"
        self.credentials = binascii.b2a_base64(self.user_and_password.encode()).decode().strip()

    def admits(self, connection: socket.socket, authorization: str) -> bool:
        """The run's password opens the proxy. Java sends none, so the socket's owner counts too."""
        import hmac

        expected = f"Basic {self.credentials}".encode()
        return hmac.compare_digest(authorization.encode(), expected) or _is_ours(connection)


def _is_ours(connection: socket.socket) -> bool:
    if sys.platform != "linux":
        return False
    loopback = int.from_bytes(socket.inet_aton("127.0.0.1"), sys.byteorder)
    ends = connection.getpeername(), connection.getsockname()
    local, remote = (f"{loopback:08X}:{port:04X}" for _, port in ends)
    # Java reaches IPv4 addresses from IPv6 sockets. Only established ones (01) name their owner.
    return ends[0][0] == "127.0.0.1" and any(
        row[1].endswith(local) and row[2].endswith(remote) and row[3] == "01"
        for table in filter(os.path.exists, ("/proc/net/tcp6", "/proc/net/tcp"))
        for row in _rows(table)
        if row[7] == str(os.geteuid())
    )


def _rows(table: str) -> list[list[str]]:
    with open(table) as file:
        return [line.split() for line in file]
