"""Starting the server under test behind the proxy."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from typing import Any
lazy from ssl import SSLContext

from mcpeak_recorder.child.environment import child_environment
from mcpeak_recorder.child.isolation import IsolatedStart, Namespace
from mcpeak_recorder.proxy.gate import Gate
from mcpeak_recorder.proxy.trust import Trust, write_trust
lazy from mcpeak_recorder.proxy.authority import Authority


class Launcher:
    """Without `trust`, the server believes our certificate alone and is cut off where possible."""

    def __init__(self, gate: Gate, trust: Trust | None, addresses: Mapping[str, str]) -> None:
        self._gate, self._trust = gate, trust
        self._may_isolate = trust is None and sys.platform == "linux"
        self._namespace: Namespace | None = None
        self._authority: Authority | None = None
        self.folder = tempfile.mkdtemp(prefix="mcpeak-")
        """Holds the files that the preloads and the server's clients read."""
        with open(os.path.join(self.folder, "hosts"), "w", encoding="utf-8", newline="") as file:
            file.writelines(f"{host} {found}\n" for host, found in addresses.items() if found)

    @property
    def isolated(self) -> bool:
        return self._namespace is not None

    def spawn(
        self, command: Sequence[str], env: Mapping[str, str], **options: Any
    ) -> subprocess.Popen[Any]:
        env = child_environment(env, self.folder, self._gate.port, self._gate.guard)
        if os.path.basename(command[0]).lower() in ("node", "node.exe"):
            # Our preload adds the certificate, and waits for it, so it is made while Node starts.
            # Given this variable, Node 20 would parse its own authorities, doubling its start-up.
            del env["NODE_EXTRA_CA_CERTS"]
        else:
            self._prepare_tls()
        self._close_namespace()
        self._namespace = None
        if self._may_isolate:
            starting = IsolatedStart(command, env, self._gate.port, options)
            self._prepare_tls()
            if started := starting.finish():
                process, self._namespace = started
                self._gate.listen(self._namespace.listener, guarded=False)
                return process
            self._may_isolate = False
        process = subprocess.Popen(command, env=env, **options)
        self._prepare_tls()
        return process

    def context_for(self, host: str) -> SSLContext:
        assert self._authority, "No server has been started."
        return self._authority.context_for(host)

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

    def _prepare_tls(self) -> None:
        if not self._authority:
            self._authority = Authority(self.folder)
            write_trust(self.folder, self._authority.der, self._trust)

    def _close_namespace(self) -> None:
        if self._namespace:
            self._gate.stop_listening(self._namespace.listener)
            self._namespace.close()
