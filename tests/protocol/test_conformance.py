import pytest

from mcpeak.protocol.conformance import violations_of, violations_of_part
from mcpeak.protocol.revisions import LEGACY_VERSIONS, MODERN_VERSION

TOOL = {"name": "a", "inputSchema": {"type": "object"}}
LINK = {"type": "resource_link", "uri": "a://b", "name": "b"}


def said(violations):
    return "; ".join(map(str, violations))


@pytest.mark.parametrize("version", LEGACY_VERSIONS)
@pytest.mark.parametrize(
    ("change", "place"),
    [
        ({"outputSchema": {"type": "array"}}, "outputSchema.type"),
        (
            {"inputSchema": {"type": "object", "properties": {"x": True}}},
            "inputSchema.properties.x",
        ),
        ({"annotations": {"readOnlyHint": "true"}}, "annotations.readOnlyHint"),
        ({"title": None}, "title"),
    ],
)
def test_tools_that_official_clients_refuse(version, change, place):
    assert violations_of("tools/list", {"tools": [TOOL]}, version) == []
    found = violations_of("tools/list", {"tools": [TOOL | change]}, version)
    assert said(found).startswith(f"tools[0].{place}: expected")


@pytest.mark.parametrize(
    ("block", "words"),
    [
        ({"type": "json", "json": 1}, "type: expected a type of content that MCP 2025-06-18 has"),
        ({"type": "image", "data": "AA=="}, "mimeType: expected a value"),
        ({"type": "image", "data": "data:image/png", "mimeType": "a/b"}, "data: expected a match"),
        (LINK | {"annotations": {"lastModified": "today"}}, "annotations.lastModified: expected"),
    ],
)
def test_blocks_that_official_clients_refuse(block, words):
    (violation,) = violations_of("tools/call", {"content": [block]}, "2025-06-18")
    assert str(violation).startswith(f"content[0].{words}")


def test_each_revision_has_its_own_rules():
    assert violations_of("tools/call", {"content": [LINK]}, "2025-03-26")
    assert not violations_of("tools/call", {"content": [LINK]}, "2025-06-18")
    listed = {"content": [], "structuredContent": [1], "resultType": "complete"}
    assert violations_of("tools/call", listed, "2025-06-18")
    assert not violations_of("tools/call", listed, MODERN_VERSION)
    assert not violations_of_part("Tool", TOOL | {"outputSchema": {}}, MODERN_VERSION)
    assert "ttlMs" in said(violations_of("tools/list", {"tools": []}, MODERN_VERSION))


@pytest.mark.parametrize("version", LEGACY_VERSIONS)
def test_a_form_may_hold_fractions(version):
    fields = {"price": {"type": "number", "minimum": 0.5, "default": 9.5}}
    params = {"message": "How much?", "requestedSchema": {"type": "object", "properties": fields}}
    request = {"jsonrpc": "2.0", "id": 1, "method": "elicitation/create", "params": params}
    assert violations_of("elicitation/create", request, version) == []
