"""Compares two recordings of one call."""

from mcpeak_recorder.matching.evidence import known_variations
from mcpeak_recorder.matching.fields import FieldReader
from mcpeak_recorder.matching.times import Period, Time, keeps_distance
from mcpeak_recorder.matching.values import Circumstances, ValueComparer
from mcpeak_recorder.model import Exchange
from mcpeak_recorder.redaction import Redactor

_OPERATION_SECONDS = 2


def renewed_values(old: Exchange, new: Exchange, redactor: Redactor) -> dict[str, str] | None:
    """What the new request made anew, each with the old text or its label.

    None when the requests differ in anything else. `redactor` has recorded the new one.
    """
    reader = FieldReader(redactor)
    old_fields, new_fields = reader.read(old.request), reader.read(new.request)
    if old_fields.keys() != new_fields.keys():
        return None
    then = Period(old.started_at - _OPERATION_SECONDS, old.started_at)

    def explains(recorded: Time, _: Period, live: Time) -> bool:
        now = Period(new.started_at - _OPERATION_SECONDS, new.started_at)
        return keeps_distance(recorded, then, live, now)

    comparer = ValueComparer(redactor, explains)
    known = Circumstances(
        period=then, variations=known_variations(old.facts, old_fields), arguments=""
    )
    renewed: dict[str, str] = {}
    for field, value in old_fields.items():
        pairs = comparer.compare(field, value, new_fields[field], known)
        if pairs is None:
            return None
        renewed |= {pair.live: pair.recorded for pair in pairs}
    return renewed
