"""A call that was made by hand, as the screen shows it and as it is saved."""

import os
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from mcpeak.export.source import Source
from mcpeak.protocol.revisions import Json
from mcpeak_dashboard.answers import Block, blocks_of
from mcpeak_recorder import HttpCallLine, Interaction, Operation, Redactor, ServerDescription


@dataclass(frozen=True, kw_only=True)
class ManualCall:
    """`sent` and `received` are as they went. All else is redacted."""

    sent: Operation
    interaction: Interaction
    received: Json | None = None
    is_running: bool = True
    hint: str = ""
    http_calls: Sequence[HttpCallLine] = ()
    wrote: bool = False
    """One of those HTTP calls was a write."""
    misses: Sequence[Sequence[str]] = ()
    stderr: str = ""
    identity: str = ""
    """That of the recording in which its HTTP calls have their ids."""
    id: str = field(default_factory=lambda: os.urandom(4).hex())
    clock: str = field(default_factory=lambda: time.strftime("%H:%M:%S"))

    @cached_property
    def blocks(self) -> list[Block]:
        return blocks_of(self.interaction.result)

    @cached_property
    def hides_something(self) -> bool:
        return self.received != self.interaction.result

    @property
    def is_answered(self) -> bool:
        return self.interaction.result is not None or self.interaction.error_code is not None

    def scrubbed(self, redactor: Redactor) -> ManualCall:
        """Without the secrets that have been learnt since it was made."""
        return replace(
            self,
            interaction=redacted(self.interaction, redactor),
            stderr=redactor.text(self.stderr),
            http_calls=[
                line._replace(url=redactor.scrub_value(line.url)) for line in self.http_calls
            ],
        )


def redacted(interaction: Interaction, redactor: Redactor) -> Interaction:
    def hide(value: Any) -> Any:
        return value and redactor.value(value)

    operation = interaction.operation
    name, params = redactor.text(operation.name), redactor.arguments(operation.params, [])
    return replace(
        interaction,
        operation=replace(operation, name=name, params=params),
        result=hide(interaction.result),
        error=hide(interaction.error),
        exchanges=[
            replace(each, params=hide(each.params), result=hide(each.result))
            for each in interaction.exchanges
        ],
    )


def source_of(calls: Sequence[ManualCall], server: ServerDescription, salt: bytes) -> Source:
    """Its interactions are numbered from 1."""
    numbered = list(enumerate(calls, 1))
    return Source(
        server=server,
        interactions=[replace(call.interaction, id=number) for number, call in numbered],
        wrote={number: call.wrote for number, call in numbered if call.http_calls},
        salt=salt,
    )
