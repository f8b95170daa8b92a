"""A correct server on the Python SDK, whose schemas Pydantic writes."""

import sys
from datetime import date, datetime, timedelta
from decimal import Decimal
from enum import Enum, IntEnum
from ipaddress import IPv4Address
from typing import Annotated, Any, Literal
from uuid import UUID

from mcp.server.mcpserver import MCPServer
from pydantic import BaseModel, ConfigDict, Field, HttpUrl, Json

server = MCPServer("shop", log_level="CRITICAL")
LIMIT = Field(ge=1, le=50)
if "--careless" in sys.argv:
    LIMIT = Field(ge=1, json_schema_extra={"maximum": 50})


class Colour(Enum):
    RED = "red"
    GREEN = "green"


class Priority(IntEnum):
    LOW = 0
    HIGH = 1


class Address(BaseModel):
    model_config = ConfigDict(extra="forbid")
    street: str = Field(min_length=2, max_length=20)
    postcode: str = Field(pattern=r"^\d{5}(-\d{4})?$")
    note: str = None


class Category(BaseModel):
    name: str
    parent: Category | None
    children: list[Category] = []


class Card(BaseModel):
    kind: Literal["card"] = "card"
    digits: Annotated[str, Field(pattern=r"^[0-9]{4}$")]


class Transfer(BaseModel):
    kind: Literal["transfer"]
    due: date


@server.tool()
def search(
    query: str,
    limit: Annotated[int, LIMIT] = 10,
    ratio: Annotated[float, Field(gt=0, lt=1)] = 0.5,
    step: Annotated[float, Field(multiple_of=0.25, le=2)] = 1,
    colour: Colour | None = None,
    priority: Priority = Priority.LOW,
    exact: bool = False,
    page: int | Literal["last"] = 1,
) -> str:
    """Scalars."""
    return "ok"


@server.tool()
def order(
    billing: Address,
    payment: Annotated[Card | Transfer, Field(discriminator="kind")],
    shipping: Address | None = None,
    category: Category | None = None,
) -> str:
    """Models."""
    return "ok"


@server.tool()
def collect(
    point: tuple[float, float, str],
    tags: Annotated[set[str], Field(min_length=2, max_length=4)],
    stock: Annotated[dict[str, Annotated[int, Field(ge=0)]], Field(max_length=2)],
    anything: Any,
    by_colour: dict[Colour, bool] | None = None,
    labels: set[int] | None = None,
    grid: list[list[int]] | None = None,
) -> str:
    """Collections."""
    return "ok"


@server.tool()
def schedule(
    at: datetime,
    every: timedelta,
    owner: UUID,
    site: HttpUrl,
    host: IPv4Address,
    price: Annotated[Decimal, Field(gt=0, max_digits=5, decimal_places=2)],
    blob: bytes,
    extra: Json[int],
) -> str:
    """Formats."""
    return "ok"


server.run()
