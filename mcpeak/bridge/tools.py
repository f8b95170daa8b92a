"""The bridge's tools. Their docstrings are what agents read."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mcpeak import __version__
from mcpeak.adapter import Adapter, Call, Failure, Verbatim, listing
from mcpeak.bridge import tool_schemas, views
from mcpeak.bridge.base import base_of
from mcpeak.bridge.catalog import endpoint
from mcpeak.bridge.model import Overrides, as_text
from mcpeak.bridge.sending.caller import Outgoing
from mcpeak.bridge.sending.prepare import check_cookies, prepare
from mcpeak.bridge.settings import Settings
from mcpeak.bridge.variables import Scope, Variable, layer
from mcpeak.bridge.workspace import Workspace
from mcpeak.problems import preview, suggest

NAME = "mcpeak-bridge"
TIMEOUT = 60
Result = dict[str, Any]

_TURNED_AWAY = (401, 429, 503)
_CONFIG_EXCEPTIONS = {
    "credential-parameter": "An agent may pass on the token of a login. It is never shown again.",
    "internal-parameter": "Choosing the base is the tool's job. Stored credentials do not follow.",
}


class Bridge:
    def __init__(self, settings: Settings, settings_path: Path, state: Path | None = None) -> None:
        self.adapter = Adapter(NAME, __version__, state=state)
        self.workspace = Workspace(settings, settings_path, self.adapter.credentials)
        self.adapter.router.task_context = self._task_context
        loaded = self.workspace.loaded
        self._prefix = loaded.collection.format if loaded else "postman"
        self._declare(self.load_collection, tool_schemas.LOAD, timeout=TIMEOUT)
        self._declare(self.set_config, tool_schemas.CONFIG, lint_exceptions=_CONFIG_EXCEPTIONS)
        self._declare(self.list_folders, {})
        self._declare(self.list_requests, tool_schemas.LIST_REQUESTS)
        self._declare(self.get_request, tool_schemas.GET_REQUEST)
        self._declare(
            self.call_api,
            tool_schemas.CALL,
            writes="sometimes",
            retries=2,
            timeout=TIMEOUT,
            tasks=True,
        )
        self._declare(self.status, {})
        if self._prefix == "openapi":
            self._declare(self.list_schemas, tool_schemas.LIST_SCHEMAS)
            self._declare(self.get_schema, tool_schemas.GET_SCHEMA)

    def load_collection(self, call: Call, source: str, environment: str = "") -> Result:
        """Load a Postman collection or an OpenAPI description, in place of the one in memory."""
        self.workspace.load(source, environment)
        return self.status(call)

    def set_config(
        self,
        call: Call,
        base_url: str | None = None,
        token: str | None = None,
        variables: Mapping[str, Any] = {},
    ) -> Result:
        """Set the base URL, the token or variables for later calls. Nothing is saved."""
        self.workspace.configure(base_url, token, variables)
        return self.status(call)

    def list_folders(self, call: Call) -> Result:
        """Show the tree of folders, with the number of requests in and below each."""
        tree = views.folder_tree(self.workspace.current().collection)
        return tree | {"folders": listing(tree["folders"], limit=500)}

    def list_requests(
        self,
        call: Call,
        offset: int,
        limit: int,
        folder: str = "",
        method: str = "",
        search: str = "",
    ) -> Result:
        """List requests with their index, name, folder, method and path."""
        catalog = self.workspace.current().catalog
        page = listing(catalog.search(folder, method, search), offset, limit)
        return {"requests": page | {"items": [*map(catalog.summary, page["items"])]}}

    def get_request(self, call: Call, name: str | None = None, index: int | None = None) -> Result:
        """Show one request: its parameters, headers, body, auth and the variables that it uses."""
        loaded = self.workspace.current()
        index = loaded.catalog.choose(name, index)
        details = views.request_details(
            loaded.catalog.requests[index], self.workspace.layers(loaded)
        )
        return loaded.catalog.summary(index) | details

    def call_api(
        self,
        call: Call,
        name: str | None = None,
        index: int | None = None,
        variables: Mapping[str, Any] = {},
        literal: bool = False,
        **arguments: Any,
    ) -> Result:
        """Send one request, with these arguments laid over its own values.

        Returns the status, headers and body of any HTTP answer, 4xx and 5xx included. Methods
        that write work only if the operator allows them.
        """
        # Until something is sent, the task id stays free.
        call.keep_result = False
        loaded = self.workspace.current()
        request = loaded.catalog.requests[loaded.catalog.choose(name, index)]
        given = {key: Variable(v if v is None else as_text(v)) for key, v in variables.items()}
        layers = [layer(given), *self.workspace.layers(loaded)]
        scope, overrides = Scope(layers, literal=literal), Overrides(**arguments)
        outgoing = prepare(request, overrides, scope, self.workspace.files)
        self.workspace.check_origin(loaded, layers, outgoing.origin)
        check_cookies(request, overrides, self.workspace.caller.headers_for(outgoing))
        self._hide_basic_auth(outgoing)
        if outgoing.writes:
            call.begin_write()
        call.keep_result = True
        with call.step(f"{endpoint(request)} ({request.name})"):
            answer = self.workspace.caller.send(outgoing, call.remaining)
        # A write that was redirected may have been made, whatever the last answer says.
        may_have_written = bool(call.writes and answer.redirects)
        call.keep_result = may_have_written or answer.status not in _TURNED_AWAY
        return views.answer_details(request, outgoing, answer, scope.filled_in_given)

    def status(self, call: Call) -> Result:
        """Show what is loaded and configured, and whether methods that write are allowed."""
        writes = f"{self._prefix}_call_api" in self.adapter.router.writers
        return views.status(self.workspace) | {"writes_allowed": writes}

    def list_schemas(self, call: Call, offset: int, limit: int, search: str = "") -> Result:
        """List the names of the description's reusable schemas."""
        names = self.workspace.current().collection.schemas
        found = [name for name in names if search.casefold() in name.casefold()]
        return {"schemas": listing(found, offset, limit)}

    def get_schema(self, call: Call, name: str) -> Result:
        """Show one reusable schema. Follow a $ref in it with another call."""
        collection = self.workspace.current().collection
        if name in collection.referenced:
            return {"name": name, "schema": Verbatim(collection.referenced[name])}
        known = collection.schemas
        name = name.rpartition("/")[2]
        if name not in known:
            cause = f"There is no schema {preview(name)}.{suggest(name, known)}"
            raise Failure("SCHEMA_NOT_FOUND", cause)
        return {"name": name, "schema": Verbatim(known[name])}

    def _declare(self, action: Any, schema: Mapping[str, Any], **policy: Any) -> None:
        name = f"{self._prefix}_{action.__name__}"
        self.adapter.tool(schema, name=name, **{"tasks": False, **policy})(action)

    def _hide_basic_auth(self, outgoing: Outgoing) -> None:
        """A password too short to be hidden by itself must not show in an echoed header."""
        if outgoing.origins:
            for _, value in outgoing.headers:
                if value.startswith("Basic "):
                    self.adapter.credentials.add(value.removeprefix("Basic "))

    def _task_context(self) -> list[Any]:
        loaded = self.workspace.loaded
        configured = {name: variable.value for name, variable in self.workspace.configured.items()}
        return [loaded and loaded.source, base_of(self.workspace.layers(loaded)), configured]
