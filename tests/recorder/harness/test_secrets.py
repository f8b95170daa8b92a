"""Secrets reach the API, and neither the recording nor the output."""

import json

from tests.support.api import serve_api
from tests.support.commands import run_command

HEADER, QUERY, FIELD, SEGMENT = "hdr-5512-plum", "qry-7731-pear", "fld-2098-lime", "seg-8831-kiwi"


def test_a_secret_in_four_places(project):
    project.python(f"""
        def notify(url):
            headers = {{"Authorization": "Bearer {HEADER}", "Content-Type": "application/json"}}
            body = json.dumps({{"password": "{FIELD}", "text": "hi"}})
            return send(url + "/hooks/{SEGMENT}?api_key={QUERY}", "POST", body, headers)
    """)
    with serve_api(lambda _: {"ok": True}, tls=True) as api:
        project.env = {"SSL_CERT_FILE": api.ca_file}
        project.calls(("notify", {"url": api.url}))
        recorded = project.record()
    [live] = api.requests
    assert live.path == f"/hooks/{SEGMENT}?api_key={QUERY}"
    assert (live.headers["Authorization"], json.loads(live.body)["password"]) == (
        f"Bearer {HEADER}",
        FIELD,
    )
    for secret in (HEADER, QUERY, FIELD, SEGMENT):
        assert secret.encode() not in project.stored_bytes() and secret not in recorded.output
    assert [path.name for path in project.folder.glob("run.*")] == ["run.session.db"]
    assert project.replay().answers == recorded.answers == [[200, '{"ok": true}']]


def test_a_token_issued_by_login_works_live_and_in_replay(project):
    project.python("""
        def me(url):
            token = json.loads(send(url + "/login", "POST", "client_secret=plum-7731-aa")[1])
            return send(url + "/me", headers={"Authorization": "Bearer " + token["access_token"]})
    """)

    def handler(request):
        if request.path == "/login":
            return {"access_token": "fig-20984-bb"}
        return {"known": request.headers["Authorization"] == "Bearer fig-20984-bb"}

    with serve_api(handler) as api:
        project.calls(("me", {"url": api.url}))
        assert project.round_trip(api).answers == [[200, '{"known": true}']]
    assert b"fig-20984" not in project.stored_bytes() and b"plum-7731" not in project.stored_bytes()


def test_replay_needs_no_credentials_and_names_a_missing_setting(project):
    project.python("""
        TOKEN = os.environ["BOT_TOKEN"]
        def notify(): return send(os.environ["API_URL"] + f"/bot{TOKEN}/send")
    """)
    project.calls(("notify", {}))
    token, flags = "4471:AAfig20984bbPlum7731", ("--env", "API_URL", "--env", "BOT_TOKEN")
    with serve_api(lambda _: {"sent": True}) as api:
        project.env = {"API_URL": api.url}
        answers = project.record(*flags, env={"BOT_TOKEN": token}).answers
    assert b"AAfig20984" not in project.stored_bytes()
    assert project.replay(*flags).answers == answers
    assert project.replay("--env", "API_URL").answers == answers
    assert project.replay(*flags, env={"BOT_TOKEN": "dummy"}).answers == answers
    assert "Forwarded when recording, but not now: API_URL." in project.replay().output


def test_of_an_inherited_environment_replay_asks_only_for_what_requests_showed(project):
    project.python("""
        def ask(): return send(os.environ["API_URL"] + "/chat", "POST", os.environ["MODEL"])
    """)
    call = {"id": 1, "method": "tools/call", "params": {"name": "ask"}}
    with serve_api(lambda _: {}) as api:
        needed = {"API_URL": api.url, "MODEL": "plum-large"}
        run_command(
            *["mcpeak", "record", "--out", project.recording, "--", *project.command],
            env=needed | {"EDITOR": "nano", "RETRIES": "1", "API_KEY": "lime-40417-secret"},
            input=json.dumps(call) + "\n",
            cwd=project.folder,
        )
    project.calls(("ask", {}))
    assert (
        "Forwarded when recording, but not now: API_URL, MODEL." in project.replay(status=1).output
    )
    replayed = project.replay("--env", "API_URL", "--env", "MODEL", env=needed)
    assert replayed.answers == [[200, "{}"]]
    assert "not now" not in replayed.output and "API_KEY" in replayed.output


def test_a_webhook_variable_gets_a_url_as_its_stand_in(project):
    project.python("def notify(): return send(os.environ['WEBHOOK_URL'], 'POST', 'hi')")
    project.calls(("notify", {}))
    with serve_api(lambda _: {"sent": True}) as api:
        webhook = {"WEBHOOK_URL": f"{api.url}/services/Zk3v9Qx71LmP0aTtFig20984"}
        answers = project.record("--env", "WEBHOOK_URL", env=webhook).answers
    assert b"Zk3v9Qx71" not in project.stored_bytes()
    assert project.replay().answers == answers


def test_a_variable_that_holds_json_gets_json_as_its_stand_in(project):
    project.python("""
        import json
        def get(url): return send(url, headers=json.loads(os.environ["HEADERS"]))
    """)
    with serve_api(lambda _: {"ok": True}) as api:
        project.calls(("get", {"url": api.url}))
        headers = {"HEADERS": '{"X-Api-Key": "lime-40417-secret"}'}
        answers = project.record("--env", "HEADERS", env=headers).answers
    assert b"lime-40417" not in project.stored_bytes()
    assert project.replay().answers == answers


def test_a_miss_shows_no_secret(project):
    project.python("""
        def search(url, word): return send(f"{url}/find?q={word}&key={os.environ['API_KEY']}")
    """)
    with serve_api(lambda _: {}) as api:
        project.env = {"API_KEY": "lime-40417-secret"}
        project.calls(("search", {"url": api.url, "word": "old"}))
        project.record("--env", "API_KEY")
        project.calls(("search", {"url": api.url, "word": "new"}))
        output = project.replay("--env", "API_KEY", status=1).output
    assert "query.q" in output and "lime-40417" not in output
