"""The words for an HTTP response that holds no JSON-RPC message."""

import re

from mcpeak.net.connections import Response
from mcpeak.protocol.client.transport import ClientError, Unauthorized

URL_HINT = "Check that the server is running and that the URL is its endpoint, often /mcp."
_CREDENTIALS_HINT = "Send credentials with --header-env HEADER=VARIABLE."
_OAUTH_HINT = "To log in with OAuth, name the server as: -- npx mcp-remote URL"
_MAX_PAGE_BYTES = 300


def http_refusal(response: Response, body: bytes, method: str) -> ClientError:
    is_page = "html" in response.headers.get("Content-Type", "") and len(body) > _MAX_PAGE_BYTES
    said = "a web page" if is_page else body.decode(errors="replace").strip()
    answered = f"The server answered {method} with HTTP {response.status} {response.reason}"
    if response.status not in (401, 403):
        said = response.headers.get("Location") or said
        ending = f": {said}" if said else "."
        return ClientError(f"{answered} and no JSON-RPC message{ending}", URL_HINT)
    lines = [f"{answered}: {said}" if said else f"{answered}."]
    if challenge := response.headers.get("WWW-Authenticate", ""):
        lines.append(f"It asks for: {_reason_in(challenge)}")
    uses_oauth = "resource_metadata" in challenge
    hint = f"{_CREDENTIALS_HINT} {_OAUTH_HINT}" if uses_oauth else _CREDENTIALS_HINT
    return Unauthorized("\n".join(lines), hint)


def old_transport() -> ClientError:
    return ClientError(
        "This URL speaks HTTP+SSE, the transport that Streamable HTTP has replaced.",
        "Give the server's Streamable HTTP endpoint, often /mcp, or name the server as: "
        "-- npx mcp-remote URL --transport sse-only",
    )


def _reason_in(challenge: str) -> str:
    """Reworded, since whatever follows the word Bearer would be hidden as a token."""
    scheme, _, rest = challenge.partition(" ")
    details = [f"{name}: {value}" for name, value in re.findall(r'(\w+)="?([^",][^"]*)', rest)]
    return f"{scheme} ({'; '.join(details)})" if details else scheme
