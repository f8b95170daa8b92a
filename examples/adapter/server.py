"""Two business actions in place of the five steps of a browser service's API."""

import os

import httpx

from mcpeak.adapter import Adapter, Failure

adapter = Adapter("browser", "1.0.0", credentials=["BROWSER_API_TOKEN"])
service = httpx.Client(base_url=os.environ.get("BROWSER_API_URL", "http://127.0.0.1:8766"))

PROFILE = {"type": "string", "pattern": "^[a-z0-9-]{1,40}$", "description": "The profile's name."}
REGION = {"enum": ["kr", "us", "de"], "description": "The country whose visitors to test for."}
URL = {"type": "string", "format": "uri", "maxLength": 2000, "description": "The page's address."}
WAIT = {
    "type": "integer",
    "minimum": 0,
    "maximum": 10,
    "default": 2,
    "description": "Seconds to let the page settle.",
}


def step(call, profile, action, **body):
    headers = {"Authorization": f"Bearer {call.credential('BROWSER_API_TOKEN')}"}
    with call.step(action):
        try:
            reply = service.post(
                f"/profiles/{profile}/{action}", json=body, headers=headers, timeout=call.remaining
            )
        except httpx.TransportError:
            # Every step of this service is safe to repeat.
            raise Failure("UNAVAILABLE", "The service is down.", retryable=True) from None
        data = reply.json()
        if reply.is_error:
            raise Failure(data["error"], data["detail"], retryable=reply.status_code == 503)
        return data


@adapter.tool(
    {"properties": {"profile": PROFILE, "region": REGION}, "required": ["profile", "region"]},
    writes=True,
    retries=2,
)
def prepare_environment(call, profile, region):
    """Get a browser profile ready for testing your site as it appears in one region."""
    step(call, profile, "open")
    step(call, profile, "exit", region=region)
    step(call, profile, "warm-up")
    state = step(call, profile, "verify")
    if not (state["warm"] and state["address"]):
        raise Failure("NOT_READY", "The browser did not come up.", retryable=True)
    return {"profile": profile, "region": region, "address": state["address"]}


@adapter.tool(
    {"properties": {"profile": PROFILE, "url": URL, "wait": WAIT}, "required": ["profile", "url"]},
    retries=1,
)
def open_page(call, profile, url, wait):
    """Open a page in a prepared profile, and return its title, links and HTML."""
    return step(call, profile, "visit", url=url, wait=wait)


if __name__ == "__main__":
    adapter.main()
