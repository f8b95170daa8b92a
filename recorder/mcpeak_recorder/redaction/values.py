"""What a value alone says about being a secret."""

from mcpeak_recorder.redaction import placeholders
from mcpeak_recorder.redaction.patterns import lazy

MAX_FOLLOWED_BYTES = 16 * 1024
_JUDGED_BYTES = 256
_RANDOM_CHARACTERS = 10

_DATA = lazy(
    rb"""(?x) (?i:true|false|null|none|undefined|aws4-hmac-sha256)
    | [\^~]\d+\.\d+\.\d+ | \d{1,2}\.\d{1,3}\.\d{1,3}  # ^3.0.1
    | \$?\{\{?[A-Za-z_]+\}\}?  # ${TOKEN}
    | (?>%s)*+"""
    % placeholders.PLACEHOLDER_BYTES.pattern
)
_DATE_OR_PLACE = lazy(
    rb"""(?x) \d{4}[-/]\d\d[-/]\d\d(?:[T\ ]\d\d:\d\d[\d:.,]*\ ?(?:Z|UTC|[+-][\d:]+)?)?  # ISO 8601
    | [A-Z][a-z]{2},\ \d\d?[\ -][A-Z][a-z]{2}[\ -]\d{2,4}\ [\d:]{8}\ \S+  # an HTTP date
    | (?:1[5-9]|2[01])\d{8}(?:\d{3})? | 20\d\d[01]\d[0-3]\d(?:T\d{6}Z?)?  # 1756893600, 20250903
    | -?\d+\.\d+ | \W*
    | [a-z][a-z0-9+.-]*://\S*
    | (?:~|\.\.?)?/(?:[A-Z]?[a-z]{3,12}|\.[a-z]+)(?:/[^+=]*)? | [A-Z]:[\\/].*  # /home/ann"""
)
_IDENTIFIER = lazy(
    rb"""(?x) (?!.*(?:secret|token|key))(?=.{,15}$|.*[./:\ ])
        [A-Z]?[a-z]+(?:[-_./:\ ][A-Z]?[a-z]+)*  # created_at
    | [A-Z]{2,10}-\d{1,6} | [a-z]+(?:[:/#](?:[a-z]+|\d+))+  # PROJ-1234, user:1001
    | .*\.(?:[a-z]{3}|[a-z]{2}[34]|json|html|jpeg|webp|yaml|md|js|ts|py|gz|io)  # cat.jpg
    | arn:.* | 0x[0-9A-Fa-f]{40}  # an AWS resource, an Ethereum address"""
)
_STOCK_WORD = lazy(
    rb"""(?x) \$[{(A-Z_].* | \{[{%].* | %[({].* | <.*> | \W* | .*\*\*\*.*  # a template or a mask
    | (?i: x+|str(?:ing)?|secret(?:str|bytes)|text|bytes?\d*|u?int(?:eger)?\d*(?:array)?|[iu]\d\d?
        |number|bool(?:ean)?|any|object|nil  # a type
        |yes|no|on|off|required|optional|enabled|disabled|empty|unset|missing|invalid|incorrect
        |wrong|valid|ok|expired|unknown|hidden|masked|redacted|n/a|passed|failed|pending|skipped
        |your[\ _-].* | (?:self|this|args|config|env|os|process|settings|var)\..* )"""
)
_MESSAGE = lazy(
    rb"""(?x) (?=[\w\ ',.:;()?!-]{,300}\Z) (?:
        (?i: (?:.*\ )?(?:must|should|cannot|can't|may\ not|does\ not|doesn't|is\ not|at\ least)\ .*
        | (?:.*\ )?too\ (?:short|long|common|weak|similar)\b.*
        | (?:.*\ )?(?:required|invalid|incorrect|blank|missing|expired)(?:\ .*|\.)? )
        | (?:[A-Z][a-z]+\ (?:[a-z]+\ )*[Pp]|P)assword[?:.]?  # a form's label
    )"""
)
_WORD = lazy(rb"(?:[A-Z]?[a-z']{1,24}|[A-Z]{1,24})[.,:;!?]?")
_SHORT_SECRET = lazy(rb"(?=.*[0-9!@#$*+])(?=.*\w)[\w!@#$*+.-]{6,7}")
_APP_PASSWORD = lazy(rb"(?:[A-Za-z0-9]{4} ){3,7}[A-Za-z0-9]{4}")
_CONSONANTS = lazy(rb"(?i)[b-df-hj-np-tv-xz]{5}")
_UUID = lazy(rb"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){4}[0-9a-f]{8}")
_ONE_TOKEN = lazy(rb"(?!0x[0-9A-Fa-f]++\Z|.{0,200}?sha\d{3}[:-])[\w!#$%&()*+,./:;=?@^|~-]++")
_RUN = lazy(rb"[A-Za-z0-9]{4,}")
_PIECE = lazy(rb"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+")
_UNSPEAKABLE = lazy(rb"(?i)[^aeiouy]{5}|[aeiou]{4}|q[^ul]|j[^aeiousw]|[jqxz].*[jqxz]|^[^aeiouy]+$")


def is_data(value: bytes) -> bool:
    """Not worth hiding under any name: a literal, a version, a template or placeholders."""
    return bool(_DATA.fullmatch(value))


def is_stock_word(value: bytes) -> bool:
    """What documentation and code put where a secret would be, such as `string` or `<token>`."""
    return bool(_STOCK_WORD.fullmatch(value))


def is_message(value: bytes) -> bool:
    """Said about a field, as in `"password": ["is too short"]`."""
    return bool(_MESSAGE.fullmatch(value))


def is_uuid(value: bytes) -> bool:
    return bool(_UUID.fullmatch(value))


def is_distinctive(value: bytes) -> bool:
    """Whether another copy of it is the same secret again, and not a coincidence."""
    if not 8 <= len(value) <= MAX_FOLLOWED_BYTES:
        return False
    if len(value) < 16 and value.isalpha():
        return not _WORD.fullmatch(value) and _is_random(value)
    is_date_or_place = value.isascii() and _DATE_OR_PLACE.fullmatch(value)
    return not (is_date_or_place or _is_plain_words(value) or placeholders.spans(value))


def is_short_secret(value: bytes) -> bool:
    """Too short to follow everywhere, but no coincidence within one operation."""
    return bool(_SHORT_SECRET.fullmatch(value))


def could_be_credential(value: bytes) -> bool:
    """For names that say little, as in `key=created_at`, `key=PROJ-1234` or `key=cat.jpg`."""
    return is_distinctive(value) and not _IDENTIFIER.fullmatch(value)


def could_be_token(value: bytes) -> bool:
    """Unlike a coin's ticker, a word of a text, or `chocolate chip`."""
    if len(value) < 8:
        return is_short_secret(value)
    if b" " in value.split(b"\n")[0] and b"=" not in value:
        return False
    return could_be_credential(value) and not is_stock_word(value)


def could_be_password(value: bytes) -> bool:
    """People choose plain words too. A capitalised one is more often a name."""
    if b" " in value:
        return bool(_APP_PASSWORD.fullmatch(value))
    is_name = value.isalpha() and value.istitle()
    is_other = is_name or is_stock_word(value) or _DATE_OR_PLACE.fullmatch(value)
    return len(value) >= 6 and value.isascii() and not is_other


def looks_generated(value: bytes) -> bool:
    """Drawn at random, as a key is, but also a hash or many an id."""
    if len(value) < 12 or not _ONE_TOKEN.fullmatch(value):
        return False
    runs = _RUN.findall(value, 0, _JUDGED_BYTES)
    is_random = sum(map(len, filter(_is_random, runs))) >= _RANDOM_CHARACTERS
    return (is_random or is_uuid(value)) and could_be_credential(value[:MAX_FOLLOWED_BYTES])


def looks_random(segment: bytes) -> bool:
    """Stricter, for a path segment, where nothing else speaks for a secret."""
    is_mixed = segment not in (segment.lower(), segment.upper()) and has_digit(segment)
    return len(segment) >= 20 and is_mixed and looks_generated(segment)


def has_digit(value: bytes) -> bool:
    return len(value.translate(None, b"0123456789")) < len(value)


def _is_random(run: bytes) -> bool:
    """People join words and add a number. Chance changes between cases and digits all the time."""
    if run.isdigit():
        return False
    pieces = _PIECE.findall(run)
    if len(pieces) * 3 > len(run) + 1 or sum(map(bytes.isdigit, pieces)) > 2:
        return True
    letters = [piece for piece in pieces if piece.isalpha()]
    unspeakable = sum(len(piece) for piece in letters if _UNSPEAKABLE.search(piece))
    return len(run) >= 8 and (unspeakable * 4 > len(run) or max(map(len, pieces)) > 24)


def _is_plain_words(value: bytes) -> bool:
    if not all(map(_WORD.fullmatch, value.split())) or _CONSONANTS.search(value):
        return False
    if b" " in value:
        return True
    # Some app passwords are 16 random letters, which have far fewer vowels than words have.
    vowels = len(value) - len(value.lower().translate(None, b"aeiouy"))
    return vowels * 3 >= len(value) and not _UNSPEAKABLE.search(value)
