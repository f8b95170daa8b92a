"""Starting the server under test behind the proxy."""

import functools
import os
import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from mcpeak_recorder.base.once import once
from mcpeak_recorder.child.environment import child_environment
from mcpeak_recorder.child.isolation import start_isolated
from mcpeak_recorder.proxy.gate import Gate
from mcpeak_recorder.proxy.trust import Trust, write_trust

if TYPE_CHECKING:
    from ssl import SSLContext

    from mcpeak_recorder.proxy.authority import Authority


class Launcher:
    """Without `trust`, the server believes our certificate alone and is cut off where possible."""

    def __init__(self, gate: Gate, trust: Trust | None, addresses: Mapping[str, str]) -> None:
        self._gate, self._trust = gate, trust
        self._folder = tempfile.mkdtemp(prefix="mcpeak-")
        self.isolated = False
        self._authority = once(self._make_authority)
        with open(os.path.join(self._folder, "hosts"), "w", encoding="utf-8", newline="") as file:
            file.writelines(f"{host} {found}\n" for host, found in addresses.items() if found)

    def context_for(self, host: str) -> SSLContext:
        return self._authority().context_for(host)

    def spawn(
        self, command: Sequence[str], env: Mapping[str, str], **options: Any
    ) -> subprocess.Popen[Any]:
        env = child_environment(env, self._folder, self._gate.port, self._gate.guard)
        if os.path.basename(command[0]).lower() in ("node", "node.exe"):
            # Our preload adds the certificate once it is written. Given this variable, Node 20
            # would parse its own authorities first, which doubles its start-up.
            del env["NODE_EXTRA_CA_CERTS"]
        else:
            self._authority()
        process = self._start(command, env, options)
        self._authority()
        return process

    def direct_connections(self) -> list[str]:
        """Each `host:port` that a Python server dialled past the proxy."""
        try:
            with open(os.path.join(self._folder, "direct"), encoding="utf-8") as file:
                return file.read().split()
        except FileNotFoundError:
            return []

    def close(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _start(
        self, command: Sequence[str], env: dict[str, str], options: dict[str, Any]
    ) -> subprocess.Popen[Any]:
        prepare = options.get("preexec_fn")
        start = functools.partial(subprocess.Popen, command, env=env, **options)
        if not self._trust and (started := start_isolated(start, self._gate.port, prepare)):
            process, listener = started
            self._gate.listen(listener, guarded=False)
            self.isolated = True
            return process
        return start()

    def _make_authority(self) -> Authority:
        from mcpeak_recorder.proxy.authority import Authority

        authority = Authority(self._folder)
        write_trust(self._folder, authority.pem, self._trust)
        return authority
