import pytest

from mcpeak_recorder.review.review import reminder, review_of
from mcpeak_recorder.store.reader import open_recording
from tests.support.recordings import exchange, record

RANDOM = "Zq7Lm2Xc9Vb4Nn6Kd1Rt8Wy3"


def test_a_review_lists_all_that_stayed(tmp_path):
    answer = {
        "id": RANDOM[::-1],
        "slug": RANDOM,
        "owner": {"email": "ann@x.test"},
        "socket": f"wss://live.test/ws?m={RANDOM[4:]}",
        "links": [f"https://x.test/{number}" for number in range(300)],
        "password": "pear",
    }
    path = record(tmp_path / "a.db", cases={"first": [exchange("/", answer)] * 2})
    with open_recording(path) as recording:
        found = review_of(recording)
    assert [(each.name, each.times, each.values) for each in found.generated] == [
        ("slug", 2, [RANDOM]),
        ("m", 2, [RANDOM[4:]]),
        ("id", 2, [RANDOM[::-1]]),
    ]
    assert (found.generated[0].http_call, found.generated[0].interaction) == (1, 1)
    assert [(each.name, each.values) for each in found.emails] == [("email", ["ann@x.test"])]
    assert [each.values for each in found.urls] == [[answer["socket"]], answer["links"]]
    assert found.hidden == [("response body", "password", "name", 2)]


@pytest.mark.parametrize(
    ("answer", "concern"),
    [
        ({"slug": RANDOM}, "looks generated, under slug"),
        ({"to": "ann@x.test"}, "an e-mail address"),
        ({"url": f"https://x.test/s/{RANDOM}"}, "a URL on x.test"),
        ({"id": RANDOM, "api_key": RANDOM[::-1], "url": "https://x.test/docs"}, None),
    ],
)
def test_a_run_is_reminded_only_of_what_is_worth_a_look(tmp_path, answer, concern):
    line = reminder(record(tmp_path / "a.db", exchange("/", answer)))
    assert concern in line if concern else line is None
