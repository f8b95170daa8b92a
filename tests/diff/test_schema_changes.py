"""The `jsonschema` package judges what we say of a changed schema."""

import copy
import random
from collections import Counter
from typing import Literal

import pytest
from jsonschema import Draft202012Validator
from jsonschema.validators import validator_for
from pydantic import BaseModel, Field, create_model

from mcpeak.diff.schemas import schema_changes

TEXT, WHOLE, NUMBER = {"type": "string"}, {"type": "integer"}, {"type": "number"}
NULL = {"type": "null"}


def obj(required="", **properties):
    return {"type": "object", "properties": properties, "required": required.split()}


def closed(required="", **properties):
    return obj(required, **properties) | {"additionalProperties": False}


def behind_ref(schema):
    return obj(a={"$ref": "#/$defs/A"}) | {"$defs": {"A": schema}}


def tree(value):
    node = obj("value", value=value, children={"type": "array", "items": {"$ref": "#/$defs/A"}})
    return behind_ref(node)


def pets(*kinds, keyword="oneOf", **fields):
    return obj(a={keyword: [obj("kind", kind={"const": kind}, **fields) for kind in kinds]})


def field(old, new):
    return obj(a=old), obj(a=new)


def said(old, new, side="input"):
    changes = schema_changes(old, new, side)
    narrow, wide = (old, new) if side == "input" else (new, old)
    for change in changes:
        if change.severity == "breaking":
            assert validator_for(narrow)(narrow).is_valid(change.witness)
            assert not validator_for(wide)(wide).is_valid(change.witness)
    return [f"{change.severity} {change.path} {change.message}" for change in changes]


BREAKING = [
    (obj(a=TEXT), obj("b", a=TEXT, b=TEXT), "b is now required"),
    (obj(a=TEXT), obj("a", a=TEXT), "a is now required"),
    (closed(a=TEXT, b=TEXT), closed(a=TEXT), "b can no longer be present"),
    (*field(NUMBER, WHOLE), "a can no longer be any number"),
    (*field({"anyOf": [TEXT, NULL]}, TEXT), "a can no longer be null"),
    (*field({"enum": ["x", "y"]}, {"enum": ["x"]}), 'a can no longer be "y"'),
    (*field(TEXT, TEXT | {"enum": ["example"]}), 'a is now limited to ["example"]'),
    (*field(WHOLE | {"maximum": 100}, WHOLE | {"maximum": 50}), "a maximum went from 100 to 50"),
    (*field(NUMBER | {"minimum": 0}, NUMBER | {"exclusiveMinimum": 0}), "a minimum went from 0"),
    (*field(TEXT, TEXT | {"maxLength": 5000}), "a maxLength is now 5000"),
    (*field(TEXT, TEXT | {"minLength": 1}), "a minLength is now 1"),
    (*field(TEXT, TEXT | {"pattern": "^[a-z]+$"}), "a pattern is now"),
    (*field({"type": "array"}, {"type": "array", "uniqueItems": True}), "a uniqueItems is now"),
    (*field({"type": "object"}, obj(b=TEXT) | {"minProperties": 1}), "a minProperties"),
    (behind_ref({"enum": [1, 2]}), behind_ref({"enum": [2]}), "a can no longer be 1"),
    (tree(NUMBER), tree(WHOLE), "a.value can no longer be any number"),
    (pets("cat", "dog"), pets("cat"), "a can no longer be any object whose kind is dog"),
    (pets("cat", "dog", age=NUMBER), pets("cat", "dog", age=WHOLE), "a.age can no longer"),
    (*field({"additionalProperties": NUMBER}, {"additionalProperties": WHOLE}), "a[*] can no"),
    (*field({"items": obj(b=TEXT)}, {"items": obj("b", b=TEXT)}), "a[*].b is now required"),
    (obj(a=TEXT), closed(a=TEXT), "can no longer have undeclared fields"),
    (obj(a=TEXT, b=TEXT), obj(a=TEXT, b=TEXT) | {"dependentRequired": {"a": ["b"]}}, "depend"),
]


@pytest.mark.parametrize(("old", "new", "words"), BREAKING, ids=[row[2] for row in BREAKING])
def test_what_breaks_a_client_comes_with_a_witness(old, new, words):
    first = said(old, new)[0]
    assert first.startswith("breaking input") and words in first
    assert said(new, old, "output")[0].startswith(("breaking output", "compatible output.b"))


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (obj(a=TEXT), obj(a=TEXT, b=WHOLE), ".b is a new field"),
        (closed(a=TEXT), closed(a=TEXT, b=WHOLE), ".b is a new field"),
        (obj("a", a=TEXT), obj(a=TEXT), ".a is no longer required"),
        (*field(WHOLE, NUMBER), ".a can now be any number"),
        (*field({"enum": ["x"]}, {"enum": ["x", "y"]}), '.a can now be "y"'),
        (*field(WHOLE | {"default": 1}, WHOLE | {"default": 2}), ".a the default went from 1 to 2"),
        (tree(WHOLE), tree(NUMBER), ".a.value can now be any number"),
        (pets("cat"), pets("cat", "dog"), ".a can now be any object whose kind is dog"),
        (obj(a=TEXT), behind_ref(TEXT), " is written differently"),
        (*field({"type": ["string", "null"]}, {"anyOf": [NULL, TEXT]}), " is written differently"),
        (*field(WHOLE | {"minimum": 1}, WHOLE | {"exclusiveMinimum": 0}), " is written"),
    ],
)
def test_what_is_compatible(old, new, words):
    (only,) = said(old, new)
    assert only.startswith(f"compatible input{words}")


def test_words_are_told_apart_from_rules():
    old, new = (behind_ref(TEXT | {"description": text}) for text in ("A city", "A town"))
    (change,) = schema_changes(old, new, "input")
    assert (change.severity, change.path) == ("wording", "input.a description")
    assert (change.old, change.new) == ("A city", "A town")


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (*field(TEXT | {"pattern": "^a+$"}, TEXT | {"pattern": "^a*$"}), "no proof"),
        (*field(TEXT, TEXT | {"format": "email"}), "if formats are checked"),
        (obj(a=TEXT, b=TEXT), obj(a=TEXT), "may be ignored"),
        (obj(a=TEXT), obj(a={"$ref": "other.json"}), "not valid"),
    ],
)
def test_what_cannot_be_decided_says_so(old, new, words):
    (only,) = said(old, new)
    assert only.startswith("undecided") and words in only


def test_an_output_may_gain_fields_and_not_lose_them():
    old, new = closed("a", a=TEXT), closed("a b", a=TEXT, b=TEXT)
    assert said(old, new, "output") == ["compatible output.b is a new field"]
    assert said(new, old, "output") == ["breaking output.b is no longer required"]


def test_a_union_as_pydantic_writes_it():
    def schema(most):
        class Cat(BaseModel):
            kind: Literal["cat"] = "cat"
            lives: int = Field(9, le=most)

        class Dog(BaseModel):
            kind: Literal["dog"] = "dog"

        return create_model("A", pet=(Cat | Dog, Field(discriminator="kind"))).model_json_schema()

    assert said(schema(9), schema(8)) == ["breaking input.pet.lives maximum went from 9 to 8"]
    assert said(schema(8), schema(9)) == ["compatible input.pet.lives maximum went from 8 to 9"]


def test_each_rule_has_a_witness_of_its_own():
    old, new = field({"type": "array"}, {"type": "array", "minItems": 2, "maxItems": 2})
    assert [len(change.witness["a"]) for change in schema_changes(old, new, "input")] == [1, 3]


@pytest.mark.full
def test_references_that_multiply_take_no_longer_than_their_text():
    def doubling(leaf):
        below = [{"$ref": f"#/$defs/{level + 1}"} for level in range(40)]
        levels = {str(n): obj(a=ref, b=dict(ref)) for n, ref in enumerate(below)}
        return {"$ref": "#/$defs/0", "$defs": levels | {"40": leaf}}

    assert said(doubling(NUMBER), doubling(WHOLE))[0].split()[0] in ("breaking", "undecided")


NAMES = "abc"
SCALARS = [
    None,
    True,
    False,
    -1,
    0,
    1,
    2,
    3,
    4,
    6,
    0.5,
    2.5,
    "",
    "a",
    "b",
    "ab",
    "abc",
    "abcd",
    "1",
]


def any_schema(chance, depth=0):
    """Every object declares the same fields, since no client sends one that is not declared."""

    def below():
        return any_schema(chance, depth + 1)

    def some(**options):
        return {
            key: chance.choice(values) for key, values in options.items() if chance.random() < 0.3
        }

    sizes = range(4)
    makers = [
        lambda: TEXT | some(minLength=sizes, maxLength=sizes, pattern=["^a", "b", "^[ab]*$"]),
        lambda: (
            chance.choice([WHOLE, NUMBER, {}])
            | some(
                minimum=sizes, exclusiveMaximum=[1, 2.5, 4], maximum=sizes, multipleOf=[0.5, 2, 3]
            )
        ),
        lambda: {"enum": chance.sample(SCALARS, 3)},
        lambda: {"type": chance.sample(["null", "boolean", "string", "integer", "array"], 2)},
        lambda: {"$ref": "#/$defs/A"} if depth > 0 else {},
        lambda: (
            {"type": "array", "items": below()}
            | some(
                minItems=sizes,
                maxItems=sizes,
                uniqueItems=[True],
                prefixItems=[[TEXT]],
                contains=[WHOLE],
            )
        ),
        lambda: any_object(chance, depth),
        lambda: {chance.choice(["anyOf", "anyOf", "oneOf", "allOf"]): [below(), below()]},
        lambda: chance.choice([{"not": below()}, {"if": below(), "then": below()}]),
    ]
    return chance.choice(makers[: 5 if depth > 2 else None])()


def any_object(chance, depth):
    fields = {name: any_schema(chance, depth + 1) for name in NAMES}
    schema = obj(" ".join(chance.sample(NAMES, chance.randrange(2))), **fields)
    extras = [{"additionalProperties": False}, {"additionalProperties": TEXT}, {"maxProperties": 2}]
    return schema | chance.choice([{}, {}, *extras, {"patternProperties": {"^x": WHOLE}}])


def any_value(chance, depth=0):
    kind = chance.random() + depth / 5 if depth else 0
    if kind < 0.4:
        names = chance.sample([*NAMES, *NAMES, "x", "y"], chance.randrange(4))
        return {name: any_value(chance, depth + 1) for name in names}
    if kind < 0.6:
        return [any_value(chance, depth + 1) for _ in range(chance.randrange(4))]
    return chance.choice(SCALARS)


def changed(chance, schema):
    """One keyword goes or comes, or one subschema is replaced."""
    schema = copy.deepcopy(schema)
    place = chance.choice([schema, schema["$defs"]["A"]])
    while chance.random() < 0.8:
        inner = [
            *place.get("properties", {}).values(),
            *place.get("anyOf", ()),
            *place.get("oneOf", ()),
        ]
        inner += [place[key] for key in ("items", "not", "then") if key in place]
        place = chance.choice(inner or [place])
    removable = sorted(place.keys() - {"properties", "$defs"})
    if removable and chance.random() < 0.5:
        del place[chance.choice(removable)]
    else:
        other = copy.deepcopy(any_schema(chance, 3))
        place |= {key: rule for key, rule in other.items() if key != "$ref"}
    return schema


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(n, marks=pytest.mark.full) for n in range(1, 8))]
)
def test_no_search_refutes_a_verdict(seed):
    chance, verdicts = random.Random(seed), Counter()
    values = [any_value(chance) for _ in range(300)]
    for _ in range(120):
        old = copy.deepcopy(any_object(chance, 0) | {"$defs": {"A": any_object(chance, 1)}})
        new = changed(chance, old)
        severities = {line.split()[0] for line in said(old, new)}
        verdict = next((s for s in ("breaking", "undecided") if s in severities), "compatible")
        verdicts[verdict] += 1
        if verdict == "compatible":
            takes, still_takes = (Draft202012Validator(each).is_valid for each in (old, new))
            assert [v for v in values if takes(v) and not still_takes(v)] == [], (old, new)
    assert verdicts["breaking"] >= 15 and verdicts["compatible"] >= 60, verdicts
