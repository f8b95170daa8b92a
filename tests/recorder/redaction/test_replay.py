"""What was removed, when recording or afterwards, is not needed to replay."""

import base64
import json
import shutil
from pathlib import Path

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from mcpeak_recorder.base.urls import split_url
from tests.recorder.redaction.corpus import samples
from tests.support.api import serve_api
from tests.support.commands import run_command
from tests.support.scripted import Project

RANDOM = "Zq7Lm2Xc9Vb4Nn6Kd1Rt8Wy3"


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.mark.full
def test_each_call_of_the_corpora_replays_without_its_secrets(project):
    """The server has stand-ins for what it sent, and passes on all that it was sent."""
    drawn = [*samples("corpus-1.txt", 0), *samples("corpus-2.txt", 0)]
    requests, forwarded, answers = [], {}, {}
    for number, sample in enumerate(drawn):
        live = sample.exchange()
        answers[str(number)] = (200, live.response.headers, live.response.body)
        path = live.request.url.split("/", 3)[3]
        text = json.dumps(
            [
                path,
                live.request.method,
                live.request.body.decode("latin-1"),
                dict(live.request.headers),
            ]
        )
        for secret in sample.secrets:
            if secret in text and not secret.isalpha() and " " not in secret:
                name = f"SECRET_{len(forwarded)}"
                forwarded[name], text = secret, text.replace(secret, f"@{name}@")
        requests.append(text)
    project.python(f"""
        import re
        def call(url, number):
            text = {requests!r}[number]
            text = re.sub(r"@(SECRET_\\d+)@", lambda name: os.environ[name[1]], text)
            path, method, body, headers = json.loads(text)
            headers["Accept"] = str(number)
            answer = send(f"{{url}}/{{path}}", method, body or None, headers)
            return send(url + "/copy", "POST", answer[1] or "-", {{"Content-Type": "text/plain"}})
    """)
    with serve_api(lambda request: answers.get(request.headers["Accept"], {"ok": True})) as api:
        project.calls(*[("call", {"url": api.url, "number": n}) for n in range(len(drawn))])
        project.record(*(f"--env={name}" for name in forwarded), env=forwarded)
    stored = project.stored_bytes()
    generated = [secret for sample in drawn for secret in sample.secrets if len(secret) >= 16]
    assert [secret for secret in generated if secret.encode() in stored] == []
    assert f"Replayed {2 * len(drawn)} HTTP calls" in project.replay().output


@pytest.mark.full
def test_a_server_parses_its_stand_ins(project):
    project.python("""
        import base64
        from cryptography.hazmat.primitives import hashes, serialization
        from cryptography.hazmat.primitives.asymmetric import ec

        def whoami(url):
            key = serialization.load_pem_private_key(os.environ["APP_PEM"].encode(), None)
            signed = key.sign(b"login", ec.ECDSA(hashes.SHA256())).hex()
            answer = send(url + "/login", headers={"Authorization": "Bearer " + signed})
            login = json.loads(answer[1])
            user, password = base64.b64decode(login["authorizationToken"]).decode().split(":")
            claims = json.loads(base64.urlsafe_b64decode(login["jwt"].split(".")[1] + "=="))
            body = json.dumps({"p": password, "t": login["jwt"], "a": login["authorizationToken"]})
            return [user, claims["sub"], send(url + "/users/" + claims["sub"], "POST", body)]
    """)
    pem = ec.generate_private_key(ec.SECP256R1()).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    token, *jwt = (
        base64.b64encode(text.encode()).decode()
        for text in (f"AWS:{RANDOM}", '{"alg":"HS256"}', '{"sub":"ann12"}')
    )
    login = {"authorizationToken": token, "jwt": ".".join([*jwt, RANDOM[::-1]])}
    with serve_api(lambda request: login if request.path == "/login" else {"ok": True}) as api:
        project.calls(("whoami", {"url": api.url}))
        recorded = project.record("--env", "APP_PEM", env={"APP_PEM": pem.decode()})
    for secret in (RANDOM.encode(), RANDOM[::-1].encode(), pem.splitlines()[2]):
        assert secret not in project.stored_bytes()
    assert project.replay().answers == recorded.answers


@pytest.mark.full
def test_a_recording_still_replays_after_more_was_hidden(project):
    project.python("""
        def find(url, city):
            found = json.loads(send(f"{url}/cities?city={city}&plan=gold")[1])
            return send(f"{url}/cities/{found['slug']}", "POST", found["note"])
    """)
    answer = {"slug": RANDOM, "note": "for acct-1234"}
    with serve_api(lambda request: answer if "?" in request.path else {"ok": True}) as api:
        project.calls(("find", {"url": api.url, "city": "Oslo"}))
        recorded = project.record()
    assert "looks generated, under slug" in recorded.output
    choices = ["--name=city", "--name=slug", "--value=gold", r"--pattern=acct-\d+"]
    assert run_command("mcpeak", "session", "redact", project.recording, *choices).returncode == 0
    for gone in ("Oslo", RANDOM, "gold", "acct-1234"):
        assert gone.encode() not in project.stored_bytes()
    assert project.replay().answers == recorded.answers


def test_a_file_of_the_last_release_leaks_nothing_and_replays_once_redacted(project):
    """0.1.0 recorded this server, and left four secrets in the file."""
    secrets = [RANDOM, "Hs5Jf0GpWy3Rt8Kd1Nn6Vb4x", "Lm2Qw8Er5Ty1Ui7Op3As9Df4", "hunter2-xyz"]
    project.python("""
        def keys(url, pw):
            login = json.dumps({"pw": pw})
            found = json.loads(send(f"{url}/list?k={os.environ['API_KEY_PROD']}", "POST", login)[1])
            return [found, send(f"{url}/use/{found['primaryKey']}?x={found['env'][0]['value']}")]
    """)
    shutil.copy(Path(__file__).with_name("leaky-format-1.session.db"), project.recording)
    url = split_url(project.exchanges()[0].request.url).base
    project.calls(("keys", {"url": url, "pw": secrets[-1]}))

    def held(data):
        return [secret for secret in secrets if secret.encode() in data]

    def session(*words):
        return run_command("mcpeak", "session", *words, cwd=project.folder).stdout.encode()

    shown = session("show", project.recording)
    session("export", project.recording, "--har=a.har", "--mock=a.json", "--suite=b.json")
    exported = b"".join(
        (project.folder / name).read_bytes() for name in ("a.har", "a.json", "b.json")
    )
    assert b"Still in the file" in shown
    assert (held(shown + exported), held(project.stored_bytes())) == ([], secrets)
    session("redact", project.recording)
    assert held(project.stored_bytes()) == []
    assert "Replayed 2 HTTP calls" in project.replay().output
