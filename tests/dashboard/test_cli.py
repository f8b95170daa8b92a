import signal
import socket
import sys

import pytest

from tests.support.commands import run_command, start_command, wait_until
from tests.support.dashboard import link_of, signed_in


def test_a_busy_port_is_named_with_a_way_out(project):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = run_command("mcpeak-dashboard", "--port", port, "--no-open", cwd=project)
    assert done.returncode == 2
    assert f"Cannot listen on port {port}: Address already in use." in done.stderr
    assert "--port 0" in done.stderr


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_it_opens_a_link_that_works_once_and_stops_quietly(project, stop):
    opened = project / "opened"
    browser = f"{sys.executable} -c \"import sys; open('opened', 'w').write(sys.argv[1])\" %s"
    command = ("mcpeak-dashboard", "--port", 0)
    with start_command(*command, cwd=project, env={"BROWSER": browser}) as process:
        try:
            printed = link_of(process)
            given = wait_until(lambda: opened.exists() and opened.read_text())
            for link, status in [(given, 200), (given, 401), (printed, 200), (printed, 200)]:
                with signed_in(link) as client:
                    home = client.get("/")
                assert home.status_code == status
                assert ("Recordings" in home.text) == (status == 200)
        finally:
            process.send_signal(stop)
        assert (process.communicate()[1], process.returncode) == ("", 0)
