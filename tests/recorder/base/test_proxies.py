import pytest

from mcpeak_recorder.base.proxies import proxy_for


@pytest.mark.parametrize(
    ("host", "environ", "chosen"),
    [
        ("api.test", {}, None),
        ("api.test", {"HTTP_PROXY": "http://plain.test:1"}, None),
        ("api.test", {"ALL_PROXY": "any.test:2"}, ("any.test", 2)),
        (
            "api.test",
            {"ALL_PROXY": "any.test:2", "https_proxy": "http://own.test"},
            ("own.test", 80),
        ),
        ("api.test", {"ALL_PROXY": "any.test:2", "NO_PROXY": "other.test, .test"}, None),
        ("localhost", {"ALL_PROXY": "any.test:2"}, None),
    ],
)
def test_the_variables_choose_a_proxy(host, environ, chosen):
    proxy = proxy_for("https", host, 443, environ)
    assert (proxy and (proxy.host, proxy.port)) == chosen


def test_a_login_in_the_proxys_address_is_decoded():
    proxy = proxy_for("http", "api.test", 80, {"http_proxy": "http://ann:p%40+r@proxy.test:8"})
    assert proxy.authorization == "Basic YW5uOnBAK3I="
