"""Real servers that use the clock or make ids, recorded and replayed with no settings."""

import json
import time
from email.utils import formatdate

import pytest

from tests.support.api import serve_api
from tests.support.scripted import Project
from tests.support.tools import days_later

PYTHON = """
    import datetime as dt, http.cookiejar, random, secrets, string, time, uuid
    from datetime import date, datetime, timedelta

    def call(url, method="GET", body=None, **headers):
        headers["Content-Type"] = "application/json"
        return json.loads(send(url, method, body and json.dumps(body), headers)[1])

    STARTED, JAR = time.time(), http.cookiejar.CookieJar()

    def rates(url): return call(f"{url}/rates/{date.today()}")["ok"]
    def by_folder(url): return call(url + time.strftime("/logs/%Y/%m/%d?on=%b+%d"))["ok"]
    def window(url): return call(f"{url}/logs?start={int(time.time()) - 60}&v=2024-01-01")["ok"]
    def stamped(url): return call(url, "POST", {"sent_at": datetime.now().isoformat()})["ok"]
    def in_path(url): return call(f"{url}/at/{time.time_ns() // 10**6}.json")["ok"]
    def since_start(url): return call(f"{url}/?since={STARTED}")["ok"]
    def days_left(url): return (date.fromisoformat(call(url)["due"]) - date.today()).days
    def token(url): return call(url)["expires_at"] > datetime.now(dt.timezone.utc).timestamp()

    def cookie(url):
        opener = urllib.request.build_opener(urllib.request.HTTPCookieProcessor(JAR))
        return [json.load(opener.open(url + path))["cookie"] for path in ("/in", "/again")]

    def echoed(url, make):
        id = eval(make)
        answer = call(url, "POST", {"id": id}, **{"Idempotency-Key": str(uuid.uuid4())})
        return answer["body"]["id"] == id

    def note(url, make):
        name = f"note-{eval(make)}"
        call(f"{url}/notes/{name}", "PUT", {"text": "hi"})
        return call(f"{url}/notes/{name}")["name"] == name

    def signed(url):
        now = str(int(time.time()))
        digest = hashlib.sha256(now.encode()).hexdigest()
        return call(f"{url}/?t={now}", **{"X-Checksum": digest})["ok"]

    def callback(url):
        with socket.create_server(("127.0.0.1", 0)) as listener:
            return call(url, "POST", {"to": f"http://localhost:{listener.getsockname()[1]}/"})["ok"]

    def fixed(url): return call(f"{url}/teams/7c9e6679-7425-40de-944b-e07fc1f90ae7")["ok"]
"""
NODE = """
    import { randomBytes, randomUUID } from "node:crypto";
    const call = async (url, method, body) =>
      (await fetch(url, { method, body: body && JSON.stringify(body) })).json();
    const day = () => new Date().toLocaleDateString("sv");
    export const rates = async ({ url }) => (await call(`${url}/rates/${day()}`)).ok;
    export const window = async ({ url }) =>
      (await call(`${url}/logs?start=${Math.floor(Date.now() / 1000) - 60}&v=2024-01-01`)).ok;
    export const stamped = async ({ url }) => (await call(url, "POST", { sent_at: new Date() })).ok;
    export const days_left = async ({ url }) =>
      (new Date((await call(url)).due) - new Date(day())) / 864e5;
    export const token = async ({ url }) => (await call(url)).expires_at > Date.now() / 1000;
    export const intl = async ({ url }) =>
      (await call(`${url}/?on=${new Intl.DateTimeFormat("de").format()}`)).ok;
    export const temporal = async ({ url }) =>
      (await call(`${url}/?on=${Temporal.Now.plainDateISO()}&at=${Temporal.Now.instant()}`)).ok;
    export const echoed = async ({ url, make }) => {
      const id = eval(make);
      return (await call(url, "POST", { id })).body.id === id;
    };
    export const note = async ({ url, make }) => {
      const name = `note-${eval(make)}`;
      await call(`${url}/notes/${name}`, "PUT", { text: "hi" });
      return (await call(`${url}/notes/${name}`)).name === name;
    };
"""
BOTH = ["rates", "window", "stamped", "days_left", "token"]
TOOLS = {
    "python": [
        *BOTH,
        "by_folder",
        "in_path",
        "since_start",
        "cookie",
        "signed",
        "callback",
        "fixed",
    ],
    "node": [*BOTH, "intl", "temporal"],
}
DRAWN = {
    "python": ["str(uuid.uuid4())", "uuid.uuid4().hex[:8]", "secrets.token_urlsafe(12)"],
    "node": ["randomUUID()", "crypto.randomUUID()", "randomBytes(8).toString('hex')"],
}
UNSEEN = {
    "python": [
        "random.randint(10**5, 10**9)",
        "uuid.uuid4().hex[:6]",
        "''.join(random.choices(string.ascii_lowercase, k=9))",
    ],
    "node": ["Math.random().toString(36).slice(2)", "Date.now()"],
}
LANGUAGES = ["python", pytest.param("node", marks=pytest.mark.node)]


def api_handler(request):
    soon = time.time() + 3600
    answer = {
        "ok": True,
        "body": json.loads(request.body or "null"),
        "name": request.path.rpartition("/")[2],
        "due": time.strftime("%Y-%m-%d", time.gmtime(soon + 30 * 86400)),
        "expires_at": int(soon),
        "cookie": "Cookie" in request.headers,
    }
    cookie = f"session=plum-7731-aa; Expires={formatdate(soon, usegmt=True)}; Path=/"
    return 200, [("Set-Cookie", cookie)], json.dumps(answer).encode()


def written(folder, language):
    project = Project(folder)
    getattr(project, language)(PYTHON if language == "python" else NODE)
    return project


def record(project, tools=(), makers=(), flags=()):
    """The answers of the run against the API, without those of any second run."""
    with serve_api(api_handler) as api:
        calls = [(tool, {"url": api.url}) for tool in tools]
        calls += [
            (tool, {"url": api.url, "make": make}) for make in makers for tool in ("echoed", "note")
        ]
        project.calls(*calls)
        recorded = project.record(*flags, env={"TZ": "Pacific/Kiritimati"})
    recorded.runs, recorded.answers = (
        len(recorded.answers) // len(calls),
        recorded.answers[: len(calls)],
    )
    assert not [answer for answer in recorded.answers if not answer or isinstance(answer, dict)]
    return recorded


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("days", [0, pytest.param(400, marks=pytest.mark.full)])
def test_unchanged_code_replays_in_another_zone_on_a_later_day(tmp_path, language, days):
    project = written(tmp_path, language)
    recorded = record(project, TOOLS[language], DRAWN[language] + UNSEEN[language])
    later = days_later(days) if days else {}
    flags = [word for name in later for word in ("--env", name)]
    replayed = project.replay(*flags, env={"TZ": "Pacific/Pago_Pago"} | later)
    assert replayed.answers == recorded.answers
    for reason in ("drawn at random", "new in a second run"):
        assert reason in replayed.output


@pytest.mark.parametrize("language", LANGUAGES)
def test_times_and_values_that_were_seen_drawn_need_no_second_run(tmp_path, language):
    project = written(tmp_path, language)
    recorded = record(project, BOTH, DRAWN[language])
    assert (recorded.runs, project.replay().answers) == (1, recorded.answers)


def test_what_changed_in_the_code_still_misses(tmp_path):
    project = written(tmp_path, "python")
    record(project, ["window", "fixed", "rates"], ["str(uuid.uuid4())"])
    changes = {
        "- 60}": "- 120}",
        "7c9e6679": "7c9e6670",
        "{date.today()}": "{date.today() - timedelta(1)}",
        '{"id": id}': '{"id": None}',
        '{name}")["name"]': 'note-{uuid.uuid4()}")["name"]',
    }
    source = PYTHON
    for old, new in changes.items():
        source = source.replace(old, new)
    project.python(source)
    assert "0 passed, 5 failed" in project.replay(status=1).output
    project.python(PYTHON.replace("2024-01-01", "2024-01-02"))
    assert "query.v: recorded 2024-01-01, sent 2024-01-02" in project.replay(status=1).output


@pytest.mark.full
def test_a_destructive_tool_gets_no_second_run_unasked(tmp_path):
    project = Project(tmp_path)
    project.python(PYTHON + "\n    DESTRUCTIVE = ['echoed', 'note']")
    recorded = record(project, makers=UNSEEN["python"][:1])
    assert recorded.runs == 1 and "--include-destructive" in recorded.output
    recorded = record(
        project, makers=UNSEEN["python"][:1], flags=["--force", "--include-destructive"]
    )
    assert (recorded.runs, project.replay().answers) == (2, [True, True])


def test_ids_that_a_case_supplies_are_exact(tmp_path):
    project = Project(tmp_path)
    project.python("def price(url, token): return send(f'{url}/price?token={token}')")
    ids = [f"0x{digit * 20}7731aa20984bb" for digit in "123"]
    with serve_api(lambda request: {"asked": request.path[-20:-13]}) as api:
        project.calls(*[("price", {"url": api.url, "token": id}) for id in ids[:2]])
        answers = project.record().answers[:2]
    assert project.replay().answers == answers and answers[0] != answers[1]
    project.calls(*[("price", {"url": api.url, "token": id}) for id in ids[::2]])
    assert [status for status, _ in project.replay(status=1).answers] == [200, 501]


def test_a_new_case_is_sent_live_whole(tmp_path):
    project, items = Project(tmp_path), []

    def handler(request):
        if request.method == "POST":
            items.append("pear")
        return {"items": items}

    with serve_api(handler) as api:
        listing, adding = {"url": api.url}, {"url": api.url, "method": "POST", "body": "pear"}
        project.calls(("send", listing))
        project.record()
        project.calls(*[("send", each) for each in (listing, adding, listing)])
        added = project.replay("--record-missing")
    assert [body for _, body in added.answers] == ['{"items": []}', *['{"items": ["pear"]}'] * 2]
    assert project.replay().answers == added.answers


@pytest.mark.full
def test_background_traffic_is_excused_and_an_idle_rule_is_named(tmp_path):
    project = Project(tmp_path)
    with serve_api(lambda _: {}) as api:
        project.sends(api.url)
        project.record()
    project.python("send('http://stats.example.test/events', 'POST', 'started')")
    assert 'background = ["stats.example.test"]' in project.replay(status=1).output
    settings = '[matching]\nbackground = ["stats.example.test"]\nignore = ["body.snet_at"]\n'
    (tmp_path / "mcpeak.toml").write_text(settings)
    assert "matches nothing in run.session.db: body.snet_at" in project.replay().output


@pytest.mark.full
def test_a_value_derived_from_a_credential_replays_without_it(tmp_path):
    project = Project(tmp_path)
    project.python("""
        def get(url):
            return send(f"{url}/?h=" + hashlib.sha1(os.environ["API_KEY"].encode()).hexdigest())
    """)
    with serve_api(lambda _: {}) as api:
        project.calls(("get", {"url": api.url}))
        project.record("--env", "API_KEY", env={"API_KEY": "lime-40417-secret"})
    assert project.replay().answers == [[200, "{}"]]


@pytest.mark.full
def test_writes_in_threads_and_after_the_answer_replay(tmp_path):
    project = Project(tmp_path)
    project.python("""
        import threading, time
        from concurrent.futures import ThreadPoolExecutor

        def at_once(url):
            def write(n):
                time.sleep(0.03 * (n if "UV_OFFLINE" in os.environ else 3 - n))
                return send(url, "POST", str(n))
            return list(ThreadPoolExecutor().map(write, range(4)))

        def afterwards(url): threading.Timer(0.05, send, (url, "POST", "late")).start()
        def slow(url): time.sleep(0.3)
    """)
    with serve_api(lambda request: {"got": request.body.decode()}) as api:
        project.calls(*[(tool, {"url": api.url}) for tool in ("at_once", "afterwards", "slow")])
        project.round_trip(api)


@pytest.mark.full
def test_a_new_case_logs_in_afresh_where_the_login_was_replayed(tmp_path):
    project = Project(tmp_path)
    project.python("""
        import functools

        @functools.cache
        def token(url): return json.loads(send(url, "POST", "grant_type=x")[1])["access_token"]
        def get(url, path): return send(url + path, headers={"Authorization": token(url)})[0]
    """)
    with serve_api(lambda _: {"access_token": "plum-7731-aa"}) as api:
        calls = [("get", {"url": api.url, "path": path}) for path in ("/old", "/new")]
        project.calls(calls[0])
        project.record()
        project.calls(*calls)
        project.replay("--record-missing")
        assert api.requests[-1].headers["Authorization"] == "plum-7731-aa"
    assert project.replay().answers == [200, 200]
