"""Which server to talk to: how it is started, and how it is reached."""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from mcpeak_recorder.base.errors import UserError

_INHERITED = re.compile(
    r"HOME|PATH|SHELL|TERM|USER|LOGNAME|LANG|LANGUAGE|LC_\w+|TZ|TMPDIR|TMP|TEMP"
    r"|SSL_CERT_FILE|SSL_CERT_DIR|REQUESTS_CA_BUNDLE|CURL_CA_BUNDLE|NODE_EXTRA_CA_CERTS"
    r"|(?i:(?:HTTPS?|ALL|NO)_PROXY)"
    r"|APPDATA|LOCALAPPDATA|COMSPEC|HOMEDRIVE|HOMEPATH|PATHEXT|PROCESSOR_ARCHITECTURE"
    r"|PROGRAMFILES|SYSTEMDRIVE|SYSTEMROOT|USERNAME|USERPROFILE|WINDIR"
)


@dataclass(frozen=True, kw_only=True, slots=True)
class Launch:
    """How a server is started, and what it may see of our environment."""

    command: list[str]
    forwarded: dict[str, str] = field(default_factory=dict)
    cwd: str | None = None
    expanded: dict[str, str] = field(default_factory=dict)
    """Variables whose values went into the command or into `forwarded`."""

    def environment(self) -> dict[str, str]:
        inherited = {name: value for name, value in os.environ.items() if is_inherited(name)}
        return inherited | self.forwarded


@dataclass(frozen=True, kw_only=True, slots=True)
class Endpoint:
    """Where a server speaks Streamable HTTP."""

    url: str
    headers: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True, slots=True)
class Target:
    """Without a launch the server is already running. Without an endpoint it speaks on stdio."""

    launch: Launch | None = None
    endpoint: Endpoint | None = None
    unset: tuple[str, ...] = ()
    """Variables that were asked for and have no value. A replay can do without them."""

    @classmethod
    def of(cls, command: Sequence[str] = (), *, url: str = "", cwd: str | None = None) -> Target:
        return cls(
            launch=Launch(command=list(command), cwd=cwd) if command else None,
            endpoint=Endpoint(url=url) if url else None,
        )

    def forwarding(self, names: Collection[str]) -> Target:
        """The same server, given these variables of ours as well, if we start it."""
        if not self.launch:
            return self
        found = {name: os.environ[name] for name in names if name in os.environ}
        unset = tuple(name for name in (*self.unset, *names) if name not in found)
        launch = replace(self.launch, forwarded=self.launch.forwarded | found)
        return replace(self, launch=launch, unset=unset)

    def sending(self, variables: Mapping[str, str]) -> Target:
        """The same server, sent headers whose values are in these variables, if it has a URL."""
        if not self.endpoint:
            return self
        found = {header: os.environ.get(name, "") for header, name in variables.items()}
        unset = tuple(name for name in variables.values() if name not in os.environ)
        endpoint = replace(self.endpoint, headers=self.endpoint.headers | found)
        return replace(self, endpoint=endpoint, unset=self.unset + unset)

    def words(self) -> list[str]:
        """What names it on a command line, unredacted."""
        words = ["--url", self.endpoint.url] if self.endpoint else []
        return [*words, "--", *self.launch.command] if self.launch else words


def is_inherited(variable: str) -> bool:
    """Whether every server gets it unasked."""
    return bool(_INHERITED.fullmatch(variable))


def require_variables(target: Target) -> None:
    if target.unset:
        raise UserError(
            f"The server needs variables that are not set: {', '.join(target.unset)}.",
            "Export them in this shell and try again.",
        )
