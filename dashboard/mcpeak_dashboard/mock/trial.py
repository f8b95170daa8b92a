"""Try it: the call that a tab is putting together, and what the draft answered to one."""

import os
import time
from collections.abc import Mapping
from typing import NamedTuple, Self

from mcpeak.mock.answers import Answer
from mcpeak.mock.responses import registered_arguments
from mcpeak.protocol.revisions import Json
from mcpeak_dashboard.editing.card import Card
from mcpeak_dashboard.forms.offers import Offer
from mcpeak_dashboard.forms.replies import Reply
from mcpeak_dashboard.forms.schema_form import SchemaForm
from mcpeak_dashboard.mock.cards import DeclaringCard, ResponseCard
from mcpeak_dashboard.mock.review import Review, SoundMock
from mcpeak_recorder import Operation


class Outcome(NamedTuple):
    """`card` is the id of the response card that answered, and `replies` what the client said."""

    id: str
    operation: Operation
    answer: Answer
    replies: Mapping[str, Json]
    card: int | None
    left_out: int
    clock: str

    @classmethod
    def of(
        cls, operation: Operation, answer: Answer, mock: SoundMock, replies: Mapping[str, Json]
    ) -> Self:
        index = answer.response_index
        card = mock.cards[index].id if index is not None and index < len(mock.cards) else None
        clock = time.strftime("%H:%M:%S")
        return cls(os.urandom(4).hex(), operation, answer, replies, card, mock.left_out, clock)

    def reply(self, fields: dict[str, str]) -> Reply:
        """The form for the question that this call is waiting on."""
        assert self.answer.question
        request = self.answer.question[1]
        return Reply(request["method"], request.get("params"), f"reply{self.id}", fields)


class Trial:
    """The field `trying` holds the id of the card to call. Each keeps its own arguments."""

    def __init__(self, review: Review, fields: dict[str, str]) -> None:
        self._fields = fields
        self.cards = [card for named in review.named.values() for card in named.values()]
        chosen = [card for card in self.cards if str(card.id) == fields.get("trying")]
        self.card = next(iter(chosen or self.cards), None)

    @property
    def offer(self) -> Offer:
        assert self.card
        return Offer.of(self.card.kind, self.card.value)

    @property
    def form(self) -> SchemaForm | None:
        assert self.card
        schema = self.offer.schema
        return None if schema is None else SchemaForm(schema, f"try{self.card.id}", self._fields)

    def prepare(self, card: Card) -> bool:
        """Put together a call that this card is for, if there is one."""
        subject = card.subject if isinstance(card, ResponseCard) else None
        fitting = (c for c in self.cards if c.id == card.id or (c.answered_as, c.name) == subject)
        if not (declaring := next(fitting, None)):
            return False
        self.card, self._fields["trying"] = declaring, str(declaring.id)
        if not isinstance(card, DeclaringCard) and card["match"] != "any" and card["args"].editable:
            sent, form = registered_arguments(card.value), self.form
            if form and isinstance(sent, dict):
                form.fill(sent)
        return True
