"""Ready-made rows for a server's table of methods."""

from collections.abc import Callable

from mcpeak.protocol.revisions import INVALID_PARAMS, Json, RpcError
from mcpeak.protocol.server.peer import LOG_LEVELS, Peer

type Handler = Callable[[Json, Peer], Json]
type Methods = dict[str, Handler]


def tool_methods(tools: Callable[[], list[Json]], call: Callable[[str, Json], Json]) -> Methods:
    """For tools that never turn to the client."""
    return {
        "tools/list": lambda params, peer: {"tools": tools()},
        "tools/call": lambda params, peer: call(params["name"], params.get("arguments") or {}),
    }


def _set_level(params: Json, peer: Peer) -> Json:
    if params.get("level") not in LOG_LEVELS:
        raise RpcError(INVALID_PARAMS, f"The level must be one of {', '.join(LOG_LEVELS)}.")
    peer.session.log_level = params["level"]
    return {}


def _subscribe(params: Json, peer: Peer) -> Json:
    peer.session.subscribed_uris.add(str(params.get("uri")))
    return {}


def _unsubscribe(params: Json, peer: Peer) -> Json:
    peer.session.subscribed_uris.discard(str(params.get("uri")))
    return {}


LOGGING: Methods = {"logging/setLevel": _set_level}
SUBSCRIBING: Methods = {"resources/subscribe": _subscribe, "resources/unsubscribe": _unsubscribe}
LEGACY_ONLY = frozenset(LOGGING | SUBSCRIBING)
"""A modern client says these things in `_meta` and in `subscriptions/listen`."""
