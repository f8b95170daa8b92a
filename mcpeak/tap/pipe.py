"""The command that a test's client starts. It joins its stdio to the tap in the test's process.

It runs as a script, so it imports nothing of ours.
"""

import os
import socket
import sys
import threading
from contextlib import suppress

_CHUNK_BYTES = 1 << 16


def _send_input(connection: socket.socket) -> None:
    with suppress(OSError):
        while chunk := os.read(0, _CHUNK_BYTES):
            connection.sendall(chunk)
        connection.shutdown(socket.SHUT_WR)


def main(port: str, token: str) -> None:
    try:
        connection = socket.create_connection(("127.0.0.1", int(port)))
    except OSError:
        sys.exit("The test that this server belongs to has ended.")
    with connection, suppress(OSError, KeyboardInterrupt):
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        connection.sendall(f"{token}\n".encode())
        threading.Thread(target=_send_input, args=(connection,), daemon=True).start()
        while chunk := connection.recv(_CHUNK_BYTES):
            sys.stdout.buffer.write(chunk)
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    main(*sys.argv[1:])
