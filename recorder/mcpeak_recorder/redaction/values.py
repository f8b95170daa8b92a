"""What a value alone says about being a secret."""

from mcpeak_recorder.redaction import placeholders
from mcpeak_recorder.redaction.patterns import lazy

MAX_CHASED_BYTES = 16 * 1024

_DATA = lazy(
    rb"(?i:true|false|null|none|undefined|aws4-hmac-sha256)"
    rb"|[\^~]\d+\.\d+\.\d+|\d{1,2}\.\d{1,3}\.\d{1,3}|\$?\{\{?[A-Za-z_]+\}\}?"
    rb"|(?>%s)*+" % placeholders.PLACEHOLDER_BYTES.pattern
)
_DATE_OR_URL = lazy(
    rb"\d{4}[-/]\d\d[-/]\d\d(?:[T ]\d\d:\d\d[\d:.,]* ?(?:Z|UTC|[+-][\d:]+)?)?"
    rb"|[A-Z][a-z]{2}, \d\d?[ -][A-Z][a-z]{2}[ -]\d{2,4} [\d:]{8} \S+"
    rb"|(?:1[5-9]|2[01])\d{8}(?:\d{3})?|20\d\d[01]\d[0-3]\d(?:T\d{6}Z?)?|-?\d+\.\d+"
    rb"|[a-z][a-z0-9+.-]*://\S*|\W*"
)
_WORD = lazy(rb"(?:[A-Z]?[a-z']{1,24}|[A-Z]{1,24})[.,:!?]?")
_SHORT_SECRET = lazy(rb"(?=.*[0-9!@#$*+])(?=.*\w)[\w!@#$*+.-]{6,7}")
_CONSONANTS = lazy(rb"(?i)[b-df-hj-np-tv-xz]{5}")
_IDENTIFIER = lazy(
    rb"(?!.*(?:secret|token|key))(?=.{,15}$|.*[./: ])[A-Z]?[a-z]+(?:[-_./: ][A-Z]?[a-z]+)*"
    rb"|[A-Z]{2,10}-\d{1,6}|.*\.(?:[a-z]{3}|[a-z]{2}[34]|json|html|jpeg|yaml|md|js|py|gz)"
)


def is_data(value: bytes) -> bool:
    """Not worth hiding under any name: a literal, a version, a template or placeholders."""
    return bool(_DATA.fullmatch(value))


def is_chaseable(value: bytes) -> bool:
    """Distinctive enough that another copy of it is the secret again, and not a coincidence."""
    if not (16 if value.isalpha() else 8) <= len(value) <= MAX_CHASED_BYTES:
        return False
    is_ascii_date_or_url = value.isascii() and _DATE_OR_URL.fullmatch(value)
    return not (is_ascii_date_or_url or _is_plain_words(value) or placeholders.spans(value))


def is_short_secret(value: bytes) -> bool:
    """Too short to chase everywhere, but no coincidence within one tool call."""
    return bool(_SHORT_SECRET.fullmatch(value))


def could_be_credential(value: bytes) -> bool:
    """For names that say little, as in `key=created_at`, `key=PROJ-1234` or `key=cat.jpg`."""
    return is_chaseable(value) and not _IDENTIFIER.fullmatch(value)


def looks_random(segment: bytes) -> bool:
    return (
        len(segment) >= 20
        and segment not in (segment.lower(), segment.upper())
        and has_digit(segment)
        and segment.isascii()
        and b" " not in segment
    )


def has_digit(value: bytes) -> bool:
    return len(value.translate(None, b"0123456789")) < len(value)


def _is_plain_words(value: bytes) -> bool:
    if not all(map(_WORD.fullmatch, value.split())) or _CONSONANTS.search(value):
        return False
    # Some app passwords are 16 random letters, which have far fewer vowels than words have.
    vowels = len(value) - len(value.lower().translate(None, b"aeiouy"))
    return b" " in value or vowels * 3 >= len(value)
