"""Fixtures for a real dashboard on a folder of the test's own."""

import httpx
import pytest

from mcpeak_dashboard.server import Dashboard


@pytest.fixture
def project(tmp_path, monkeypatch):
    for name in ("XDG_STATE_HOME", "XDG_DATA_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "state"))
    (tmp_path / "project").mkdir()
    return tmp_path / "project"


@pytest.fixture
def dashboard(project):
    dashboard = Dashboard()
    with dashboard.serving(project):
        yield dashboard


@pytest.fixture
def client(dashboard):
    with signed_in(dashboard) as client:
        client.follow_redirects = True
        yield client


def signed_in(dashboard):
    options = {"trust_env": False, "verify": False, "timeout": 120}
    cookies = httpx.get(dashboard.link, **options).cookies
    return httpx.Client(base_url=dashboard.url, cookies=cookies, **options)
