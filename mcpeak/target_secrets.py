"""The credentials that a server is known to hold before it has said anything."""

import os

from mcpeak.config import load_config
from mcpeak.model.target import Endpoint, Target
from mcpeak_recorder import Redactor, Request, Settings


def redactor_for(target: Target, settings: Settings | None = None) -> Redactor:
    """For a run without a recording. A harness has its own, which also sees the HTTP calls."""
    redactor = Redactor(settings or load_config().recorder)
    if launch := target.launch:
        redactor.learn_environment(launch.forwarded)
        redactor.command(launch.command)
    learn_endpoint(redactor, target.endpoint)
    # A server may hold any of our credentials: from the same shell, or the same `.env` file.
    redactor.learn_environment(os.environ)
    return redactor


def learn_endpoint(redactor: Redactor, endpoint: Endpoint | None) -> None:
    if not endpoint:
        return
    sent = list(endpoint.headers.items())
    hidden = redactor.request(Request("POST", endpoint.url, sent)).headers
    # All but the harmless were kept off the command line as credentials, by any name.
    withheld = [("Authorization", pair[1]) for pair in sent if pair not in hidden]
    redactor.request(Request("POST", endpoint.url, withheld))
