"""Seeded random schemas, each built around a value that is known to satisfy it."""

from random import Random

import pytest
from jsonschema import Draft202012Validator

from tests.support.contracts import inputs_by_id, judged, tool_with

PATTERNS = {
    r"^[A-Z]{3}$": "EUR",
    r"^\d{4}-\d{2}$": "2024-05",
    r"^(red|green)(-[a-f0-9]+)?$": "red-0a",
    r"\.json$": "a.json",
    r"^(?=.*[A-Z])(?=.*\d).{6,}$": "Abc123x",
    r"^[^\s/]+/[^\s/]+$": "a/b",
}
FORMATS = {"date": "2020-02-02", "email": "a@b.org", "uuid": "123e4567-e89b-42d3-a456-426614174000"}


def some(random, **keywords):
    return {name: value for name, value in keywords.items() if random.random() < 0.5}


def number(random, _):
    step = random.choice([1, 2, 5, 0.5, 0.25, 0.1, 0.01])
    value = step * random.choice([-64, -2, 0, 1, 4, 1024])
    low, high = value - random.choice([0.5, 1, 30]), value + random.choice([0.5, 1, 30])
    lower = some(random, **{random.choice(["minimum", "exclusiveMinimum"]): low})
    upper = some(random, **{random.choice(["maximum", "exclusiveMaximum"]): high})
    kind = random.choice(["integer", "number"]) if isinstance(step, int) else "number"
    return {"type": kind} | lower | upper | some(random, multipleOf=step), value


def string(random, _):
    keyword, table = random.choice([("pattern", PATTERNS), ("format", FORMATS)])
    rule, value = random.choice(list(table.items()))
    lengths = some(random, minLength=random.randint(0, len(value)), maxLength=len(value) + 9)
    return {"type": "string"} | some(random, **{keyword: rule}) | lengths, value


def choice(random, _):
    members = random.sample(["a", "b", "서울", 1, 2.5, None, True, [1], {"k": 1}], 3)
    plain = [({"type": "boolean"}, True), ({"const": members[0]}, members[0]), ({}, 1)]
    return random.choice([({"enum": members}, members[0]), *plain])


def array(random, depth):
    schema, value = anything(random, depth)
    limits = some(random, minItems=1, maxItems=random.randint(1, 4), uniqueItems=True)
    return {"type": "array", "items": schema} | limits, [value]


def fixed_tuple(random, depth):
    schemas, values = zip(*(anything(random, depth) for _ in range(2)), strict=True)
    limits = some(random, minItems=2, maxItems=2, items=False)
    return {"type": "array", "prefixItems": list(schemas)} | limits, list(values)


def record(random, depth):
    fields = {
        name: anything(random, depth) for name in random.sample("abcde", random.randint(1, 3))
    }
    schema = {
        "type": "object",
        "properties": {name: field[0] for name, field in fields.items()},
        "required": [name for name in fields if random.random() < 0.6],
    }
    limits = some(random, additionalProperties=False, minProperties=1)
    return schema | limits, {name: field[1] for name, field in fields.items()}


def mapping(random, depth):
    schema, value = anything(random, depth)
    limits = some(random, minProperties=1, maxProperties=2, propertyNames={"pattern": "^k[0-9]$"})
    return {"type": "object", "additionalProperties": schema} | limits, {"k1": value}


def union(random, depth):
    (schema, value), (other, _) = anything(random, depth), anything(random, depth)
    tagged = [
        {"type": "object", "properties": {"tag": {"const": n}, "v": v}, "required": ["tag", "v"]}
        for n, v in (("x", schema), ("y", other))
    ]
    nullable = (
        schema | {"type": [schema["type"], "null"]}
        if isinstance(schema.get("type"), str)
        else schema
    )
    return random.choice(
        [
            ({"anyOf": [other, schema]}, value),
            ({"oneOf": tagged}, {"tag": "x", "v": value}),
            (
                {
                    "allOf": [{key: rule} for key, rule in schema.items() if key == "type"]
                    + [schema]
                },
                value,
            ),
            (nullable, value),
            ({"anyOf": [{"$ref": "#"}, schema]}, value),
        ]
    )


def anything(random, depth):
    makers = [number, string, choice] + [array, fixed_tuple, record, mapping, union, union] * (
        depth > 0
    )
    schema, value = random.choice(makers)(random, depth - 1)
    default = {"default": random.choice([None, "", -1, []])} if random.random() < 0.2 else {}
    return schema | default, value


@pytest.mark.parametrize("batch", range(8))
def test_an_independent_validator_agrees_with_every_case(batch):
    for seed in range(batch * 40, batch * 40 + 40):
        random = Random(seed)
        (a, witness), (b, _) = anything(random, 3), anything(random, 2)
        tool = tool_with({"a": {"$ref": "#/$defs/a"}, "b": b}, ["a"], **{"$defs": {"a": a}})
        assert Draft202012Validator(tool["inputSchema"]).is_valid({"a": witness}), seed
        ids = inputs_by_id(judged([tool]).suite)
        assert {"t-success", "t-missing-a"} <= ids.keys(), (seed, tool)
