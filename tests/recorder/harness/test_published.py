"""Servers that others wrote, and the launchers that start them."""

import io
import json
import tarfile
import zipfile

import pytest

from tests.support.api import serve_api
from tests.support.published import NAMES, TOKEN, published_server
from tests.support.scripted import SERVERS

pytestmark = [pytest.mark.full, pytest.mark.node]


@pytest.mark.parametrize("name", NAMES)
def test_record_then_replay_without_the_api_or_credentials(project, name):
    with published_server(name) as server:
        project.command = server.command
        server.write_suite(project.folder / "suite.json")
        project.record(*server.flags(), env=server.recording_env())
    exchanges = project.exchanges()
    assert [exchange.response.status for exchange in exchanges] == [200] * len(server.api.requests)
    assert exchanges and TOKEN.encode() not in project.stored_bytes()
    replayed = project.replay(*server.flags(), env=server.settings)
    assert f"Replayed {len(exchanges)} HTTP calls" in replayed.output


def npm_registry():
    manifest = {"name": "scripted-server", "version": "1.0.0", "bin": {"scripted-server": "s.mjs"}}
    files = {
        "package.json": json.dumps(manifest).encode(),
        "s.mjs": b"#!/usr/bin/env node\n" + (SERVERS / "serve.mjs").read_bytes(),
        "stdio.mjs": (SERVERS / "stdio.mjs").read_bytes(),
    }
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(f"package/{name}")
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))

    def handler(request):
        if request.path.endswith(".tgz"):
            return 200, [], packed.getvalue()
        release = manifest | {"dist": {"tarball": f"https://{request.headers['Host']}/s.tgz"}}
        return manifest | {"dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": release}}

    return serve_api(handler, tls=True)


def python_index():
    wheel, about = "scripted_server-1.0-py3-none-any.whl", "scripted_server-1.0.dist-info"
    files = {
        "scripted_server.py": (SERVERS / "serve.py").read_text() + "def main(): pass",
        f"{about}/METADATA": "Metadata-Version: 2.1\nName: scripted-server\nVersion: 1.0\n",
        f"{about}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{about}/entry_points.txt": "[console_scripts]\nscripted-server = scripted_server:main\n",
        f"{about}/RECORD": "",
    }
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    page = 200, [("Content-Type", "text/html")], f'<a href="/{wheel}">{wheel}</a>'.encode()
    return serve_api(lambda r: (200, [], packed.getvalue()) if wheel in r.path else page, tls=True)


@pytest.mark.parametrize("launcher", ["npx", "uvx"])
def test_a_launcher_downloads_unrecorded_and_replays_offline(project, launcher):
    registry = npm_registry() if launcher == "npx" else python_index()
    with registry as source, serve_api(lambda _: {}) as api:
        if launcher == "npx":
            project.node("export const send = async ({ url }) => (await fetch(url)).status;")
            start = ["npx", "--yes", f"--registry={source.url}", "--cache=cache"]
        else:
            start = ["uvx", f"--default-index={source.url}", "--cache-dir=cache", "--no-config"]
        project.command = [*start, "scripted-server", project.command[-1]]
        project.env = {"SSL_CERT_FILE": source.ca_file}
        project.sends(api.url)
        project.round_trip(source, api)
    assert source.requests and [e.request.url for e in project.exchanges()] == [f"{api.url}/"]
