"""Each tool posts its own name with one HTTP client, and gives the answer's text."""

import asyncio
import http.client
import importlib
import subprocess
import urllib.request
from urllib.parse import urlsplit


def urllib_(url):
    return urllib.request.urlopen(url, b"hello").read().decode()


def http_client(url):
    parts = urlsplit(url)
    kind = http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection
    connection = kind(parts.netloc)
    connection.request("POST", f"{parts.path}?{parts.query}", b"hello")
    return connection.getresponse().read().decode()


def urllib3(url):
    return importlib.import_module("urllib3").request("POST", url, body=b"hello").data.decode()


def requests(url, trust_env=True):
    session = importlib.import_module("requests").Session()
    session.trust_env = trust_env
    return session.post(url, b"hello").text


def httpx(url, module="httpx", own_transport=False, **options):
    library = importlib.import_module(module)
    if own_transport:
        options["transport"] = library.HTTPTransport(retries=1)
    return library.Client(**options).post(url, content=b"hello").text


def async_httpx(url, module="httpx"):
    library = importlib.import_module(module)
    client = library.AsyncClient(transport=library.AsyncHTTPTransport())
    return asyncio.run(client.post(url, content=b"hello")).text


def aiohttp(url):
    async def post():
        async with importlib.import_module("aiohttp").request("POST", url, data=b"hello") as answer:
            return await answer.text()

    return asyncio.run(post())


def program(url, command):
    """Any other client, as a child of the server."""
    done = subprocess.run([*command, url], capture_output=True, text=True)
    return done.stdout or done.stderr
