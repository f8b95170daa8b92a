"""Linux's tables of TCP sockets, as proc(5) describes them."""

import contextlib
import sys
from collections.abc import Iterator
from typing import NamedTuple

ESTABLISHED, LISTENING = 1, 10
_LOOPBACK = f"{int.from_bytes(bytes([127, 0, 0, 1]), sys.byteorder):08X}"


class TcpSocket(NamedTuple):
    local_port: int
    remote_port: int
    is_local: bool
    """Both ends are 127.0.0.1, perhaps mapped into IPv6, as Java has it."""
    state: int
    user: int
    inode: int


def tcp_sockets(pid: int | str = "self") -> Iterator[TcpSocket]:
    """Those of a process's network namespace."""
    for table in ("tcp6", "tcp"):
        # The process may have ended, and the system may lack IPv6.
        with contextlib.suppress(OSError), open(f"/proc/{pid}/net/{table}") as file:
            for line in file.readlines()[1:]:
                _, local, remote, state, _, _, _, user, _, inode, *_ = line.split()
                (address, port), (peer, peer_port) = local.split(":"), remote.split(":")
                yield TcpSocket(
                    local_port=int(port, 16),
                    remote_port=int(peer_port, 16),
                    is_local=address.endswith(_LOOPBACK) and peer.endswith(_LOOPBACK),
                    state=int(state, 16),
                    user=int(user),
                    inode=int(inode),
                )
