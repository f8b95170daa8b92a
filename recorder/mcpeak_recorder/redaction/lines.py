"""Settings that fill a line, as in YAML, TOML, INI and .env files.

Source code and prose look much the same, so the value has to speak for itself too.
"""

import re

from mcpeak_recorder.redaction import values
from mcpeak_recorder.redaction.patterns import lazy
from mcpeak_recorder.redaction.vocabulary import is_password

_MAX_INDENT = 200
_FOLDERS = ("PWD", "OLDPWD")
# A line may be one of a JSON string, so an escaped line break or a quote bounds it too.
_LINE_BREAKS = (b"\n", b"\\n", b'"', b"\xef\xbb\xbf")
_INNER_QUOTE = rb'"(?![\s,\]}]|\Z)'
_LINE_END = rb"[\r\n]|\\{1,16}+[nr]|\Z"
_REST_OF_LINE = lazy(
    rb"""(?:"([^"\r\n]{1,999}+)"|'([^'\r\n]{1,999}+)'"""
    rb"""|((?![\\"'])(?>[^\s"\\]|%s|\\(?!"|\\{0,15}+[nr])){1,999}+))"""
    rb"""(?:[ \t]++#|[ \t]*+(?:%s)|(?P<quote>"))""" % (_INNER_QUOTE, _LINE_END)
)
_WORD = rb"[\w@$%^&*+/.!-]{1,99}+"
_PHRASE = lazy(
    rb"((?>%s ){1,30}%s)"
    rb"""(?:[ \t]++#|[ \t]*+(?:%s|\\{0,15}+"(?:[\s,\]}]|\Z)))""" % (_WORD, _WORD, _LINE_END)
)
_BLOCK_HEAD = lazy(
    rb'[|>][+1-9-]{0,2}[ \t]*+(?:#[^\r\n]{0,200}+)?(?:\r?\n){1,9}+( {1,200}+)(?:"(?=\w))?'
)
_BLOCK_LINE = lazy(rb'(?>[^\r\n"]++|%s)*+' % _INNER_QUOTE)
_NEXT_INDENT = lazy(rb"(?>\r?\n *+)*\r?\n( *+)")
_MEMBER = lazy(rb"""\w["']?(?:: | = |=[^=\s])""")
_SENTENCE = lazy(
    rb"(?i)(?:^|\s)(?:a|an|the|is|are|be|to|of|for|in|on|or|and|if|not|no|too|with|from|must|your"
    rb"|[\w-]*(?:pass(?:word|phrase)|token|secret)s?|key|str(?:ing)?)[.,]?(?:\s|\Z)"
)
_CODE = lazy(
    rb"""[\[{(|>]|[*&!:][A-Za-z_!-]+\Z|.*[,;:(\[{]\Z|[bfru]{1,2}["']"""
    rb"""|[A-Za-z_][\w.]*+[(\[<].*(?:[)\]>}]\Z|["']|[)\]]\.)"""
    rb"|.*&[A-Z_]{2,}="  # A form with names in capitals.
)
_WORDS = lazy(rb"[A-Za-z_.\x80-\xff' -]++[!?]?")
_ABOUT_A_PASSWORD = lazy(rb"(?i)[ .]_?pass(?:word|wd|phrase)")
_TYPE_OR_ATTRIBUTE = lazy(rb"(?>[A-Z][a-z]++)++\Z|.*\.")


def setting_value(data: bytes, name: str, name_start: int, start: int) -> tuple[int, int] | None:
    """Where the secret stands, if a sensitive name and what begins at `start` fill a line."""
    before = data[max(0, name_start - _MAX_INDENT) : name_start]
    indent = len(before) - len(before.rstrip(b" -"))
    before = before.removesuffix(b"export ").rstrip(b" \t#-")
    if (before and not before.endswith(_LINE_BREAKS)) or name in _FOLDERS:
        return None
    if head := _BLOCK_HEAD.match(data, start):
        return _block(data, head.end(), len(head[1])) if len(head[1]) > indent else None
    if not (rest := _REST_OF_LINE.match(data, start)):
        return _phrase(data, name, start, may_be_message=before.endswith(b'"'))
    group = 1 if rest[1] else 2 if rest[2] else 3
    value, is_bare = rest[group], group == 3
    if values.is_stock_word(value) or (is_bare and _CODE.match(value)):
        return None
    is_assignment = is_bare and data.endswith(b" = ", 0, start)
    if _WORDS.fullmatch(value):
        is_message = before.endswith(b'"') and rest["quote"]
        is_secret = not (is_message or is_assignment) and _are_words_secret(name, value)
    elif value.isdigit() or is_assignment:
        is_secret = len(value) >= (4 if is_password(name) else 8) and values.has_digit(value)
    else:
        is_secret = is_password(name) or name.isupper() or values.could_be_credential(value)
    return rest.span(group) if is_secret else None


def _block(data: bytes, start: int, indent: int) -> tuple[int, int] | None:
    """A YAML block scalar. One that holds settings is left to them, so that each is followed."""
    line = _block_line(data, start)
    if values.is_stock_word(line[0]) or _CODE.match(line[0]) or _SENTENCE.search(line[0]):
        return None
    while not _MEMBER.search(line[0]):
        gap = _NEXT_INDENT.match(data, line.end())
        if not gap or len(gap[1]) < indent:
            return start, start + len(data[start : line.end()].rstrip())
        line = _block_line(data, gap.end())
    return None


def _block_line(data: bytes, start: int) -> re.Match[bytes]:
    line = _BLOCK_LINE.match(data, start)
    assert line
    return line


def _phrase(data: bytes, name: str, start: int, *, may_be_message: bool) -> tuple[int, int] | None:
    """A password of several words without quotes."""
    if may_be_message or not is_password(name) or name.istitle() or data.endswith(b" = ", 0, start):
        return None
    if not (words := _PHRASE.match(data, start)):
        return None
    first = words[1].split()[0]
    is_prose = values.is_data(first) or values.is_stock_word(first) or _SENTENCE.search(words[1])
    # In `PGPASSWORD=pear-5512 psql`, the first word is all of it.
    is_command = data[start - 1] == ord("=") and values.could_be_credential(first)
    return None if is_prose or is_command else words.span(1)


def _are_words_secret(name: str, words: bytes) -> bool:
    """`Password: …` is a label in prose, and `password: user.password` is code."""
    is_own_name = name.lower().encode().endswith(words.lower())
    if is_own_name or name.istitle() or _ABOUT_A_PASSWORD.search(words):
        return False
    if name.isupper() or is_password(name):
        return True
    return values.could_be_credential(words) and not _TYPE_OR_ATTRIBUTE.match(words)
