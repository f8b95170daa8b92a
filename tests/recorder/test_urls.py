import pytest

from mcpeak_recorder.base.urls import find_urls, split_url


@pytest.mark.parametrize(
    ("url", "parts", "host", "hostname"),
    [
        (
            "https://u:p@A.test:443/a//b?q=/#f",
            ("https://u:p@A.test:443", "/a//b", "?q=/#f"),
            "a.test",
            "a.test",
        ),
        ("http://[::1]:81?q", ("http://[::1]:81", "", "?q"), "[::1]:81", "::1"),
        ("//a.test/b", ("//a.test", "/b", ""), "a.test", "a.test"),
        ("a//b?u=http://c", ("", "a//b", "?u=http://c"), "", ""),
    ],
)
def test_splitting_changes_nothing(url, parts, host, hostname):
    split = split_url(url)
    assert (split, str(split), split.host, split.hostname) == (parts, url, host, hostname)


def test_urls_are_found_in_sentences_and_json():
    text = r'See http://a.test/x, (https://b.test/A_(b)). {"u":"https:\/\/c.test?a=1\u0026b\n"} http://a.test/x'
    assert find_urls(text) == ["http://a.test/x", "https://b.test/A_(b)", "https://c.test?a=1&b"]
    assert find_urls("http://, and https://…".encode("ascii", "ignore")) == []
