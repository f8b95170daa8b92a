"""The cookies that a server has set."""

from http.client import HTTPResponse
from http.cookiejar import CookieJar
from urllib.request import Request


class Jar(CookieJar):
    def keep(self, response: HTTPResponse, url: str) -> None:
        if "set-cookie" in response.headers:
            self.extract_cookies(response, Request(url))

    def headers_for(self, url: str) -> dict[str, str]:
        if not self:
            return {}
        self.add_cookie_header(request := Request(url))
        return request.unredirected_hdrs
