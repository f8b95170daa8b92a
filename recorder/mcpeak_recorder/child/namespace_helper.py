"""A script for what only a process with one thread may do: making and entering a namespace.

It talks to `isolation.py` over the socket whose descriptor is its first argument. Its start delays
the server's, so it imports only what is built into Python.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import fcntl
import marshal
import os
import sys

assert sys.platform == "linux"

_SIOCSIFFLAGS, _IFF_UP = 0x8914, 1


def become_server(channel: _socket.socket, port: int) -> None:
    """Make a namespace, hand over a listener on its `port`, and run the server in our place."""
    with open(channel.fileno(), "rb", closefd=False) as incoming:
        command, env = marshal.load(incoming)
    try:
        namespaces = [os.open(f"/proc/self/ns/{kind}", os.O_RDONLY) for kind in _unshare()]
        listener = _socket.socket()
        request = b"lo".ljust(16, b"\0") + _IFF_UP.to_bytes(2, sys.byteorder)
        fcntl.ioctl(listener, _SIOCSIFFLAGS, request.ljust(40, b"\0"))
        listener.bind(("127.0.0.1", port))
        listener.listen(_socket.SOMAXCONN)
    except OSError as error:
        channel.sendall(str(error).encode())
        return
    _send_descriptors(channel, [listener.fileno(), *namespaces])
    for ignored_by_python in (_signal.SIGPIPE, _signal.SIGXFSZ):
        _signal.signal(ignored_by_python, _signal.SIG_DFL)
    os.set_inheritable(channel.fileno(), False)
    try:
        os.execvpe(command[0], command, env)
    except (OSError, ValueError) as error:
        channel.sendall(b"%d" % getattr(error, "errno", 22))


def make_sockets(channel: _socket.socket, namespaces: list[int]) -> None:
    """Enter a server's namespace, and answer each byte with a socket of that address family."""
    for namespace in namespaces:
        os.setns(namespace)
    while family := channel.recv(1):
        try:
            made = _socket.socket(family[0])
        except OSError:
            channel.sendall(b".")
        else:
            _send_descriptors(channel, [made.fileno()])
            made.close()


def _unshare() -> list[str]:
    """The kinds of namespace that were made, in the order in which they are entered."""
    try:
        # Root needs no user namespace, and inside one would lose access to other users' files.
        os.unshare(os.CLONE_NEWNET)
    except PermissionError:
        user, group = os.geteuid(), os.getegid()
        os.unshare(os.CLONE_NEWUSER | os.CLONE_NEWNET)
        maps = {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}
        for name, content in maps.items():
            with open(f"/proc/self/{name}", "wb") as file:
                file.write(content.encode())
        return ["user", "net"]
    return ["net"]


def _send_descriptors(channel: _socket.socket, descriptors: list[int]) -> None:
    packed = b"".join(each.to_bytes(4, sys.byteorder) for each in descriptors)
    channel.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, packed)])


if __name__ == "__main__":
    _, descriptor, job, *numbers = sys.argv
    parent = _socket.socket(fileno=int(descriptor))
    if job == "become-server":
        become_server(parent, int(numbers[0]))
    else:
        make_sockets(parent, [int(number) for number in numbers])
