"""The quick reader and writer of the text form agree with the usual ones."""

import random
import struct

import pytest

from mcpeak_recorder.base import jsontext
from mcpeak_recorder.store import quick_json

CHARACTERS = "".join(map(chr, [*range(0x100), 0x2028, 0xFEFF, 0xFFFF, 0x1F600]))
TEXTS = [
    "[0, -0, -0.0, 1.10, 1E3, 1e-07, 1e-7, 1e+16, 1e16, 0.0001, 0.00001, 1e999]",
    "[1e-07, 1e+16, 9999999999999998.0, 18446744073709551616, -123456789012345678901234567890]",
    '{"a": {}, "b": [], "c": [[], {"d": [null, true]}], "e:": "\\u003a"}',
    '["\\ud800", "\\ud83d\\ude00"]',
    jsontext.compact({CHARACTERS: CHARACTERS}),
    "[" * 20 + "]" * 20,
]


def many_floats():
    chance = random.Random(1)
    any_bits = (struct.unpack("d", chance.randbytes(8))[0] for _ in range(2000))
    usual = (chance.random() * 10 ** chance.randrange(-6, 18) for _ in range(5000))
    return jsontext.compact([each for each in (*any_bits, *usual) if each - each == 0])


@pytest.mark.parametrize("text", [*TEXTS, many_floats()], ids=range(len(TEXTS) + 1))
def test_every_layout_is_spelled_the_same(text):
    quick, usual = quick_json.parse(text, 20), jsontext.parse(text)
    assert quick == usual
    for indent in ("", "  ", "\t"):
        for space in ("", " "):
            expected = jsontext.laid_out(usual, indent or None, space)
            assert quick_json.laid_out(quick, indent, space) == expected
            assert quick_json.laid_out(usual, indent, space) == expected


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ('{"a": {"b": 1, "b": 1}}', "appears twice"),
        ('{"a": 1, "\\u0061": "\\u003A"}', "appears twice"),
        ("[NaN]", "not a JSON value"),
        ("[1,]", "comma"),
        ('["\t"]', "control character"),
        ("[" * 21 + "]" * 21, "nested more than 20"),
        ("[" * 200_000 + "]" * 200_000, "nested more than 20"),
    ],
    ids=range(7),
)
def test_the_same_texts_are_refused(text, problem):
    with pytest.raises(ValueError, match=problem):
        quick_json.parse(text, 20)
