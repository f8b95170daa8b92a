"""Compares a recorded value that has placeholders with what a live request has there."""

from mcpeak_recorder.matching.bodies import Fields
from mcpeak_recorder.redaction import Redactor, placeholders, values
from mcpeak_recorder.redaction.provenance import LONG_WORD
from mcpeak_recorder.redaction.text import to_bytes

Mask = tuple[str, ...]
"""The names of the fields in which a recorded request has placeholders."""

_HOLE = "\0"
_MAX_LABELLED_PIECE = 200


def mask_of(fields: Fields) -> Mask:
    return tuple(sorted([name for name, value in fields.items() if has_holes(name, value)]))


def has_holes(name: str, value: str) -> bool:
    """Labels in a path are compared as they are, since every live path gets them too."""
    return placeholders.in_text(value, labels=not name.startswith("path["))


def fits(recorded: str, live: str, redactor: Redactor) -> bool:
    """A label stands for its segment, and any credential for any other.

    The live run need not know a credential as one: the recording may have learnt it from a later
    answer, and a dummy may be too short to look like one.
    """
    if _with_holes(recorded) == _with_holes(live):
        return True
    with redactor.lock:
        live = redactor.paths.restore(live)
        if placeholders.LABEL.search(recorded):
            _show_pieces(live, redactor)
            recorded = redactor.paths.restore(recorded)
    fillings = _fillings(_with_holes(recorded).split(_HOLE), live)
    return fillings is not None and all(_is_credential(text, redactor) for text in fillings)


def _with_holes(text: str) -> str:
    return placeholders.SECRET.sub(_HOLE, text)


def _show_pieces(live: str, redactor: Redactor) -> None:
    """Label what a recorded label may stand for, such as the `bot` of `bot<token>`."""
    pieces = [live.strip('"'), *map(bytes.decode, LONG_WORD.findall(to_bytes(live)))]
    if len(live) <= _MAX_LABELLED_PIECE:
        pieces += (piece for cut in range(1, len(live)) for piece in (live[:cut], live[cut:]))
    for piece in pieces:
        redactor.paths.labelled(piece)


def _fillings(literals: list[str], live: str) -> list[str] | None:
    """What stands between the literals, or None when the text does not have them in order."""
    first, *others = literals
    if not others:
        return [] if live == first else None
    *middle, last = others
    if len(live) <= len(first + last) or not (live.startswith(first) and live.endswith(last)):
        return None
    fillings, position, stop = [], len(first), len(live) - len(last)
    for literal in middle:
        if (at := live.find(literal, position + 1, stop)) < 0:
            return None
        fillings.append(live[position:at])
        position = at + len(literal)
    return [*fillings, live[position:stop]]


def _is_credential(text: str, redactor: Redactor) -> bool:
    if text in redactor.launch.given or placeholders.PLACEHOLDER.fullmatch(text):
        return True
    return b" " not in (data := to_bytes(text)) and values.could_be_credential(data)
