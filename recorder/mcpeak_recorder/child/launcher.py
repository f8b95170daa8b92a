"""Starting the server under test behind the proxy."""

import contextlib
import os
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from typing import Any

from mcpeak_recorder.child.environment import child_environment
from mcpeak_recorder.child.isolation import Namespace, start_isolated
from mcpeak_recorder.proxy.authority import Authority
from mcpeak_recorder.proxy.gate import Gate
from mcpeak_recorder.proxy.trust import Trust, write_trust


class Launcher:
    """Without `trust`, the server believes our certificate alone and is cut off where possible."""

    def __init__(self, gate: Gate, trust: Trust | None, addresses: Mapping[str, str]) -> None:
        self._gate, self._may_isolate = gate, trust is None
        self._namespace: Namespace | None = None
        self.folder = tempfile.mkdtemp(prefix="mcpeak-")
        """Holds the files that the preloads and the server's clients read."""
        with contextlib.ExitStack() as on_error:
            on_error.callback(self.close)
            self.authority = Authority(self.folder)
            write_trust(self.folder, self.authority.certificate, trust)
            hosts = os.path.join(self.folder, "hosts")
            with open(hosts, "w", encoding="utf-8", newline="") as file:
                file.writelines(f"{host} {found}\n" for host, found in addresses.items() if found)
            on_error.pop_all()

    @property
    def isolated(self) -> bool:
        return self._namespace is not None

    def spawn(
        self, command: Sequence[str], env: Mapping[str, str], **options: Any
    ) -> subprocess.Popen[Any]:
        env = child_environment(env, self.folder, self._gate.port, self._gate.guard)
        if os.path.basename(command[0]).lower() in ("node", "node.exe"):
            # Our preload adds the certificate. Given this variable, Node 20 would parse its own
            # authorities first, which doubles its start-up.
            del env["NODE_EXTRA_CA_CERTS"]
        started = self._may_isolate and start_isolated(command, env, self._gate.port, options)
        self._close_namespace()
        if not started:
            self._may_isolate, self._namespace = False, None
            return subprocess.Popen(command, env=env, **options)
        process, self._namespace = started
        self._gate.listen(self._namespace.listener, guarded=False)
        return process

    def connect(self, host: str, port: int, timeout: float | None) -> socket.socket:
        if self._namespace:
            return self._namespace.connect(host, port, timeout)
        return socket.create_connection((host, port), timeout)

    def direct_connections(self) -> list[str]:
        """Each `host:port` that a Python server dialled past the proxy."""
        try:
            with open(os.path.join(self.folder, "direct"), encoding="utf-8") as file:
                return file.read().split()
        except FileNotFoundError:
            return []

    def close(self) -> None:
        self._close_namespace()
        shutil.rmtree(self.folder, ignore_errors=True)

    def _close_namespace(self) -> None:
        if self._namespace:
            self._gate.stop_listening(self._namespace.listener)
            self._namespace.close()
