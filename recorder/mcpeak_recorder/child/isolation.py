"""Starting a server in a network namespace whose only way out is the proxy (Linux)."""

import errno
import logging
import marshal
import os
import socket
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from typing import Any

_log = logging.getLogger(__name__)

_HELPER = os.path.join(os.path.dirname(__file__), "namespace_helper.py")


class Namespace:
    """A server's own network, which we can connect into. Always `close` it."""

    def __init__(self, listener: socket.socket, descriptors: list[int]) -> None:
        self.listener = listener
        """On the proxy's port, inside."""
        self._descriptors = descriptors
        self._socket_maker: tuple[subprocess.Popen[bytes], socket.socket] | None = None
        self._lock = threading.Lock()

    def connect(self, host: str, port: int, timeout: float | None) -> socket.socket:
        """Like `socket.create_connection`, from inside."""
        errors = []
        for family, *_, address in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM):
            connection = None
            try:
                connection = self._new_socket(family)
                connection.settimeout(timeout)
                connection.connect(address)
            except OSError as error:
                errors.append(error)
                if connection:
                    connection.close()
            else:
                return connection
        refusals = (error for error in errors if isinstance(error, ConnectionRefusedError))
        raise next(refusals, errors[-1])

    def close(self) -> None:
        with self._lock:
            if self._socket_maker:
                process, channel = self._socket_maker
                channel.close()
                process.wait()
            while self._descriptors:
                os.close(self._descriptors.pop())

    def _new_socket(self, family: int) -> socket.socket:
        """A socket belongs for good to the namespace in which it was made."""
        with self._lock:
            if not self._descriptors:
                raise OSError(errno.ENETDOWN, "The server has ended")
            if not self._socket_maker:
                self._socket_maker = _start_helper(
                    "make-sockets",
                    self._descriptors,
                    pass_fds=self._descriptors,
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    start_new_session=True,
                )
            channel = self._socket_maker[1]
            channel.sendall(bytes([family]))
            if not (made := _receive(channel)[1]):
                raise OSError(errno.ENETUNREACH, "No socket could be made in the server's network")
            return socket.socket(fileno=made[0])


class IsolatedStart:
    """Like `subprocess.Popen`, in two steps, between which the server is already on its way."""

    def __init__(
        self, command: Sequence[str], env: Mapping[str, str], port: int, options: Mapping[str, Any]
    ) -> None:
        self._program = command[0]
        self._process, self._channel = _start_helper("become-server", [port], **options)
        self._channel.sendall(marshal.dumps(([*map(os.fspath, command)], dict(env))))

    def finish(self) -> tuple[subprocess.Popen[Any], Namespace] | None:
        """None where the system refuses a namespace. Nothing runs then."""
        with self._channel as channel:
            refusal, descriptors = _receive(channel)
            if not descriptors:
                _log.debug("The system gives no network namespace: %s", refusal.decode())
                self._process.communicate()
                return None
            namespace = Namespace(socket.socket(fileno=descriptors[0]), descriptors[1:])
            # The channel closes unused once the server's program has taken the helper's place.
            if failure := channel.recv(16):
                self._process.communicate()
                namespace.listener.close()
                namespace.close()
                raise OSError(int(failure), os.strerror(int(failure)), self._program)
        return self._process, namespace


def _start_helper(
    job: str, numbers: Sequence[int], pass_fds: Sequence[int] = (), **options: Any
) -> tuple[subprocess.Popen[Any], socket.socket]:
    ours, theirs = socket.socketpair()
    with theirs:
        command = [sys.executable, "-I", "-S", _HELPER, str(theirs.fileno()), job]
        command += map(str, numbers)
        try:
            return subprocess.Popen(command, pass_fds=[theirs.fileno(), *pass_fds], **options), ours
        except BaseException:
            ours.close()
            raise


def _receive(channel: socket.socket) -> tuple[bytes, list[int]]:
    """A message with descriptors ends where they do, so none of the next is read with it."""
    if sys.platform != "linux":
        raise OSError("Only Linux has network namespaces.")
    message, descriptors, *_ = socket.recv_fds(channel, 1024, 3)
    for descriptor in descriptors:
        os.set_inheritable(descriptor, False)
    return message, descriptors
