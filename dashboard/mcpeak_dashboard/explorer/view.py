"""What one tab shows of the connection. The page holds `fields`, and sends them back."""

import hashlib
from functools import cached_property
from urllib.parse import quote

from mcpeak_dashboard.explorer.calls import ManualCall
from mcpeak_dashboard.explorer.connection import Connection
from mcpeak_dashboard.explorer.options import ConnectionOptions
from mcpeak_dashboard.forms.offers import Offer, offers_of
from mcpeak_dashboard.forms.schema_form import SchemaForm
from mcpeak_dashboard.pages import url


class ExplorerView:
    def __init__(self, connection: Connection | None, fields: dict[str, str]) -> None:
        self.connection = connection
        self.fields = fields
        # Taken before anything is drawn, so that what happens meanwhile leads to another look.
        self.signature = signature_of(connection)
        self.is_waiting = connection is not None and connection.is_working

    @property
    def address(self) -> str:
        return url("server", offer=self.fields.get("offer"), q=self.fields.get("q"))

    @property
    def options(self) -> ConnectionOptions:
        """Those of the form, which may not be the connection's."""
        return ConnectionOptions.of(self.fields)

    @property
    def is_choosing(self) -> bool:
        return (
            not self.connection
            or not self.connection.description
            or bool(self.fields.get("choosing"))
        )

    @cached_property
    def offers(self) -> list[Offer]:
        described = self.connection and self.connection.description
        return offers_of(described) if described else []

    @cached_property
    def offer(self) -> Offer | None:
        """One that was chosen and is gone is never swapped for another in silence."""
        if not self.fields.get("offer") and self.offers:
            self.fields["offer"] = self.offers[0].key
        return next((offer for offer in self.offers if offer.key == self.fields.get("offer")), None)

    def found(self, kind: str) -> list[Offer]:
        words = self.fields.get("q", "").casefold().split()
        texts = ((o, f"{o.name} {o.description}".casefold()) for o in self.offers if o.kind == kind)
        return [offer for offer, text in texts if all(word in text for word in words)]

    @cached_property
    def form(self) -> SchemaForm | None:
        if not self.offer or self.offer.schema is None:
            return None
        name = "call" + quote(self.offer.key, safe="", errors="backslashreplace")
        return SchemaForm(self.offer.schema, name, self.fields)

    @cached_property
    def calls(self) -> list[ManualCall]:
        return self.connection.calls() if self.connection else []

    @property
    def ticked(self) -> list[ManualCall]:
        return [call for call in self.calls if self.fields.get(f"tick-{call.id}")]

    def is_open(self, call: ManualCall) -> bool:
        """The latest one is, until another follows it."""
        return bool(self.fields.get(f"open-{call.id}", call is self.calls[-1]))


def signature_of(connection: Connection | None) -> str:
    shown = connection and (connection.id, connection.signature)
    return hashlib.sha256(ascii(shown).encode()).hexdigest()[:16]
