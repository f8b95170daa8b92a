import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from mcpeak.adapter import Failure
from mcpeak.bridge import urls
from mcpeak.bridge.variables import Scope, unbound

PIECES = ["{{", "}}", "{", "}", "a", "b", "{{a}}", "{{b}}", ":", "/", "?", "#", "@", "&", "=", "é"]
texts = st.lists(st.sampled_from(PIECES), max_size=10).map("".join)
seeded = settings(derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow])


def fill(text, **variables):
    return Scope([unbound(variables)]).fill(text)


def test_json_braces_are_left_alone():
    assert fill('{"a":{"b":{{n}}}} {{{n}}}', n="1") == '{"a":{"b":1}} {1}'


def test_each_dynamic_value_is_fresh():
    first, second, moment = fill("{{$guid}} {{$guid}} {{$isoTimestamp}}").split()
    assert first != second and re.fullmatch(r"[\d-]{10}T[\d:]{8}\.\d{3}Z", moment)


@pytest.mark.parametrize(("copies", "length"), [(10, 15), (1, 500)])
def test_expansion_is_bounded(copies, length):
    variables = {f"v{n}": f"{{{{v{n + 1}}}}}" * copies for n in range(length)}
    with pytest.raises(Failure) as error:
        fill("{{v0}}", **variables, **{f"v{length}": "x"})
    assert error.value.code == "VARIABLE_LIMIT"


@seeded
@given(texts, texts, texts)
def test_no_reference_is_left_unless_a_failure_names_it(text, a, b):
    try:
        assert not re.search(r"\{\{[^{}]*\}\}", fill(text, a=a, b=b))
    except Failure as failure:
        assert failure.code.startswith("VARIABLE_")


@seeded
@given(texts)
def test_splitting_a_url_loses_only_its_fragment(url):
    rest, query = urls.split_query(url)
    joined = "&".join(name if value is None else f"{name}={value}" for name, value in query)
    assert "".join(urls.split_root(rest)) + (f"?{joined}" if query else "") == url.partition("#")[0]
