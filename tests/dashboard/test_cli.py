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
def test_it_opens_the_printed_link_and_stops_quietly(project, stop):
    opened = project / "opened"
    browser = f"{sys.executable} -c \"import sys; open('opened', 'w').write(sys.argv[1])\" %s"
    command = ("mcpeak-dashboard", "--port", 0)
    with start_command(*command, cwd=project, env={"BROWSER": browser}) as process:
        try:
            link = link_of(process)
            assert wait_until(lambda: opened.exists() and opened.read_text()) == link
            with signed_in(link) as client:
                assert "Recordings" in client.get("/").text
        finally:
            process.send_signal(stop)
        assert (process.communicate()[1], process.returncode) == ("", 0)
