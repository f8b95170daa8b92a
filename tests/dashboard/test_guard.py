import httpx
import pytest

from tests.support.recordings import exchange, record

EXPORT = {"file": "a.session.db", "kind": "suite"}


@pytest.fixture
def visitor(dashboard):
    with httpx.Client(base_url=dashboard.url, trust_env=False, verify=False) as visitor:
        yield visitor


@pytest.mark.parametrize(
    "address", ["/", "/suites", "/mock", "/nowhere", "/?token=", "/?token=열쇠"]
)
def test_a_visitor_without_the_token_is_told_where_the_link_is(visitor, project, address):
    response = visitor.get(address)
    assert response.status_code == 401
    assert "Open the link from your terminal" in response.text
    assert str(project) not in response.text and not response.cookies


def test_the_token_becomes_a_cookie_and_leaves_the_address(visitor, dashboard):
    response = visitor.get(dashboard.link.replace("/?", "/suites?mode=replay&"))
    assert response.headers["location"] == f"{dashboard.home}suites?mode=replay"
    assert "HttpOnly" in response.headers["set-cookie"]
    assert visitor.get(f"{dashboard.home}suites").status_code == 200


def test_neither_the_path_nor_the_cookie_is_enough_alone(visitor, client, dashboard):
    assert visitor.get(dashboard.home).status_code == 401
    locked = visitor.get("/suites", headers={"Cookie": f"mcpeak={client.cookies['mcpeak']}"})
    assert locked.status_code == 401
    assert dashboard.home.removeprefix(dashboard.url) not in locked.text


@pytest.mark.parametrize(
    ("host", "status"),
    [("rebound.example", 403), ("127.0.0.1.example:80", 403), ("localhost:9000", 200)],
)
def test_only_loopback_names_are_served(client, host, status):
    assert client.get("/", headers={"Host": host}).status_code == status


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_another_origin_changes_nothing(client, dashboard, project, headers):
    record(project / "a.session.db", cases={"one": [exchange()]})
    assert client.post("/recordings/export", data=EXPORT, headers=headers).status_code == 403
    assert not (project / "a.suite.json").exists()
    client.post("/recordings/export", data=EXPORT, headers={"Origin": dashboard.url})
    assert (project / "a.suite.json").exists()


@pytest.mark.parametrize("address", ["/", "/nowhere", "/static/app.js"])
def test_every_answer_carries_a_strict_policy(client, address):
    policy = client.get(address).headers["content-security-policy"]
    assert policy.startswith("default-src 'none'") and "unsafe" not in policy


def test_open_static_files_do_not_lead_to_others(visitor):
    assert visitor.get("/static/app.css").status_code == 200
    assert visitor.get("/static/%2e%2e/pyproject.toml").status_code == 404
