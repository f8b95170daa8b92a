import json
import re
from urllib.parse import quote, urljoin

import pytest

from mcpeak_recorder.redaction import PLACEHOLDER
from tests.support.recordings import API, exchange, new_redactor, request

RANDOM = "Zq7Lm2Xc9Vb4Nn6Kd1Rt8Wy3"
UUID = "3f2b8c1e-9d4a-4e7b-8a6c-5b1d2e3f4a5b"


def path_of(redactor, url):
    return redactor.request(request(url)).url.removeprefix(API)


def test_each_segment_becomes_a_salted_label():
    redactor = new_redactor()
    path = path_of(redactor, "/v1/a%20b/v1/?q=1")
    assert re.fullmatch(r"/(redacted-[0-9a-f]{10})/redacted-[0-9a-f]{10}/\1/\?q=1", path)
    assert path_of(redactor, path) == path_of(redactor, "/v1/a b/%761/?q=1") == path
    assert path_of(new_redactor(), "/v1/a%20b/v1/?q=1") != path


def test_no_label_is_a_digest_of_a_credential():
    paths = [
        path_of(redactor, f"/bot{token}/send")
        for token in ("plum-7731-aa", "fig-20984-bb")
        if not (redactor := new_redactor({"BOT_TOKEN": token})).resume(b"salt", 0, {})
    ]
    assert paths[0] == paths[1]


def test_a_webhook_path_is_hidden_in_its_echo_and_a_given_id_is_not():
    redactor = new_redactor()
    redactor.learn_arguments({"page": UUID, "file": RANDOM[::-1]})
    path = f"/hooks/{RANDOM}/{UUID}/{RANDOM[::-1]}"
    stored, _ = redactor.exchange(exchange(path, {"path": path, "id": RANDOM}))
    label = stored.request.url.split("/")[4]
    assert json.loads(stored.response.body) == {"path": path.replace(RANDOM, label), "id": label}


def test_an_id_from_an_earlier_answer_survives():
    redactor = new_redactor()
    redactor.exchange(exchange("/files", {"ids": f"first\n{RANDOM}"}))
    stored, _ = redactor.exchange(exchange(f"/files/{RANDOM}", RANDOM))
    assert stored.response.body == RANDOM.encode()
    assert RANDOM not in stored.request.url


@pytest.mark.parametrize("segment", [UUID, UUID.replace("-", "")])
def test_hex_is_labelled_only_where_the_whole_path_is_repeated(segment):
    path = f"/hooks/{segment}/run"
    body = " ".join([path, path.replace("/", "\\/"), quote(path, safe=""), segment])
    stored, _ = new_redactor().exchange(exchange(path, body))
    assert PLACEHOLDER.sub("*", stored.response.body.decode()) == body.replace(segment, "*", 3)


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("Location", "/items/41", "/*/41"),
        ("Location", f"https://cdn.test/dl/{RANDOM}?v=2", "https://cdn.test/dl/*?v=2"),
        ("Content-Location", "../items/41#top", "../*/41#top"),
        ("Link", '</items?page=2>; rel="next", </all>', '</*?page=2>; rel="next", </all>'),
        ("Refresh", "5; url=/items/41", "5; url=/*/41"),
    ],
)
def test_urls_in_headers_keep_what_servers_read(name, value, expected):
    redactor = new_redactor()
    stored, _ = redactor.exchange(exchange("/v1/items", headers=[(name, value)]))
    assert PLACEHOLDER.sub("*", stored.response.headers[0][1]) == expected
    assert redactor.restore(stored.response).headers == [(name, value)]


def test_an_id_in_both_location_and_body_is_put_back_by_another_run():
    live = exchange("/items", {"id": RANDOM}, [("Location", f"/new/{RANDOM}")])
    recorder, replayer = new_redactor(), new_redactor()
    stored, _ = recorder.exchange(live)
    replayer.resume(recorder.salt, 0, {})
    assert RANDOM not in stored.response.headers[0][1]
    assert replayer.restore(stored.response) == live.response


def test_a_long_run_still_puts_back_what_the_last_request_had():
    redactor = new_redactor()
    for batch in range(25):
        live = exchange(
            "/v1" + "".join(f"/{batch}.{n}" for n in range(1000)), headers=[("Location", "/v1")]
        )
        assert redactor.restore(redactor.exchange(live)[0].response) == live.response


def test_a_relative_location_resolves_to_the_stored_url_of_its_target():
    redactor = new_redactor()
    first, _ = redactor.exchange(exchange("/v1/items/new", headers=[("Location", "../items")]))
    target = urljoin(first.request.url, first.response.headers[0][1])
    assert target == redactor.request(request("/v1/items")).url


def test_shown_paths_stay_readable_but_lose_their_secrets():
    redactor = new_redactor(
        {"API_KEY": "plum-7731-aa"}, show_paths=("API.example.test/v1", "b.test")
    )
    shown = path_of(redactor, f"/v1/a/plum-7731-aa/{RANDOM}")
    assert PLACEHOLDER.sub("*", shown) == "/v1/a/*/*"
    assert PLACEHOLDER.sub("*", path_of(redactor, "/v10/a")) == "/*/*"
    assert path_of(redactor, "http://b.test:81/x") == "http://b.test:81/x"


def test_a_report_shows_route_words_small_numbers_and_arguments():
    redactor = new_redactor()
    redactor.learn_arguments({"repo": "orchard", "password": "plum"})
    url = redactor.readable(path_of(redactor, "/v1/repos/orchard/41/plum/quince/123456"))
    assert PLACEHOLDER.sub("*", url) == "/v1/repos/orchard/41/*/*/*"


def test_a_sensitive_route_marks_its_answer_and_stays_hidden():
    stored, notes = new_redactor().exchange(exchange("/topsecret", {"value": "swordfish"}))
    assert not re.search("topsecret|swordfish", repr([stored, notes]))
