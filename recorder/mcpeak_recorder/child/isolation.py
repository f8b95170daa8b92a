"""Starting a server in a network namespace whose only way out is the proxy (Linux)."""

import os
import socket
import struct
import subprocess
import sys
from collections.abc import Callable
from typing import Any

_CLONE_NEWUSER, _CLONE_NEWNET = 0x10000000, 0x40000000
_SIOCSIFFLAGS, _IFF_UP = 0x8914, 1


def start_isolated(
    start: Callable[..., subprocess.Popen[Any]], port: int, prepare: Callable[[], None] | None
) -> tuple[subprocess.Popen[Any], socket.socket] | None:
    """The process and a listener on `port` of its own loopback; None where the system refuses."""
    if sys.platform != "linux":
        return None
    import ctypes
    import fcntl

    # Looked up before the fork, after which the loader's lock may be held by a lost thread.
    unshare = ctypes.CDLL(None).unshare
    ours, theirs = socket.socketpair()

    def isolate() -> None:
        if prepare:
            prepare()
        _enter_namespace(unshare, os.geteuid(), os.getegid())
        listener = socket.socket()
        fcntl.ioctl(listener, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
        listener.bind(("127.0.0.1", port))
        listener.listen(socket.SOMAXCONN)
        rights = (socket.SOL_SOCKET, socket.SCM_RIGHTS, struct.pack("i", listener.fileno()))
        theirs.sendmsg([b"."], [rights])

    with ours, theirs:
        try:
            process = start(preexec_fn=isolate)
        except subprocess.SubprocessError:
            return None
        return process, socket.socket(fileno=socket.recv_fds(ours, 1, 1)[1][0])


def _enter_namespace(unshare: Callable[[int], int], user: int, group: int) -> None:
    # Root needs no user namespace, and inside one would lose access to other users' files.
    if unshare(_CLONE_NEWNET) == 0:
        return
    if unshare(_CLONE_NEWUSER | _CLONE_NEWNET) != 0:
        raise OSError("The system allows no user namespaces.")
    maps = {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}
    for name, content in maps.items():
        with open(f"/proc/self/{name}", "wb") as file:
            file.write(content.encode())
