from mcpeak_recorder.redaction import PLACEHOLDER
from mcpeak_recorder.review.routes import Routes
from mcpeak_recorder.store.reader import open_recording
from tests.support.recordings import API, exchange, record


def test_a_route_shows_what_is_easy_to_guess_and_nothing_else(tmp_path):
    calls = [
        exchange("/v1/users/41?full=1"),
        exchange("/repositories/ann%20lee/orchard/hooks/quince", {"name": "orchard"}),
    ]
    with open_recording(record(tmp_path / "a.db", cases={"ann lee": calls})) as recording:
        routes, calls = Routes(recording), recording.http_calls()
        assert [PLACEHOLDER.sub("?", routes.url(call)).removeprefix(API) for call in calls] == [
            "/v1/users/41?full=1",
            "/repositories/ann%20lee/orchard/hooks/?",
        ]
        assert list(map(routes.route, calls)) == ["/v1/users/*", "/repositories/*/*/hooks/*"]
