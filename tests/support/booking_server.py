"""A server on the official SDK that uses the whole protocol. With a port, it serves HTTP."""

import sys
from typing import Annotated

from mcp.server.mcpserver import Context, Elicit, ListRoots, MCPServer, Resolve, Sample
from mcp.types import Completion, CreateMessageResult, ListRootsResult, SamplingMessage, TextContent
from pydantic import BaseModel

server = MCPServer("booking", instructions="Book before noon.", log_level="ERROR")


class Seat(BaseModel):
    row: int
    side: str = "window"


def ask_seat() -> Elicit[Seat]:
    return Elicit("Which seat?", Seat)


def ask_model() -> Sample:
    question = SamplingMessage(role="user", content=TextContent(type="text", text="A slogan?"))
    return Sample([question], max_tokens=9)


def ask_roots() -> ListRoots:
    return ListRoots()


@server.tool()
def book(seat: Annotated[Seat, Resolve(ask_seat)]) -> str:
    return f"Booked {seat.row} {seat.side}"


@server.tool()
def slogan(message: Annotated[CreateMessageResult, Resolve(ask_model)]) -> str:
    return message.content.text


@server.tool()
def folders(listed: Annotated[ListRootsResult, Resolve(ask_roots)]) -> str:
    return " ".join(str(root.uri) for root in listed.roots)


@server.tool()
async def pack(ctx: Context) -> str:
    await ctx.report_progress(1, 2)
    await ctx.info("Half full")
    return "Packed"


@server.tool()
async def extend(ctx: Context) -> str:
    server.add_tool(lambda: "Cancelled", name="cancel")
    await ctx.notify_tools_changed()
    await ctx.session.send_tool_list_changed()
    return "Extended"


@server.resource("trains://timetable")
def timetable() -> str:
    return "09:00"


@server.resource("trains://stations/{name}")
def station(name: str) -> str:
    return f"Station {name}"


@server.prompt()
def greet(name: str) -> str:
    return f"Greet {name}"


@server.completion()
async def complete(ref, argument, context):
    return Completion(values=[f"{argument.value}da"])


if len(sys.argv) > 1:
    server.run("streamable-http", port=int(sys.argv[1]))
else:
    server.run()
