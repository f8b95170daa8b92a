"""A server on our own core whose handlers turn to the client, and misbehave."""

from mcpeak.protocol.results import text_result
from mcpeak.protocol.revisions import RESOURCE_NOT_FOUND, RpcError
from mcpeak.protocol.server.core import Server
from mcpeak.protocol.server.methods import LOGGING, SUBSCRIBING
from mcpeak.protocol.server.peer import Fault
from mcpeak.protocol.server.stdio import serve_stdio

FORM = {"type": "object", "properties": {"word": {"type": "string"}}}


def call(params, peer):
    if params["name"] in ("hang", "exit", "malformed"):
        raise Fault(params["name"])
    questions = [{"message": message, "requestedSchema": FORM} for message in ("One?", "Two?")]
    words = [peer.ask("elicitation/create", one)["content"]["word"] for one in questions]
    peer.progress(1, 2)
    peer.log("info", "nearly")
    return text_result(" ".join(words))


def read(params, peer):
    raise RpcError(RESOURCE_NOT_FOUND, "No such resource.")


def make_server():
    methods = {
        "tools/list": lambda *_: {"tools": [{"name": "ask", "inputSchema": {"type": "object"}}]},
        "tools/call": call,
        "resources/list": lambda *_: {"resources": []},
        "resources/read": read,
    }
    return Server("asking", "1", methods | LOGGING | SUBSCRIBING, instructions="Ask.")


if __name__ == "__main__":
    serve_stdio(make_server())
