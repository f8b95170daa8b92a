"""A certificate authority that lives in memory, for one run."""

import os
import threading
from typing import TYPE_CHECKING

from mcpeak_recorder.proxy.certificates import authority_certificate, host_identity, new_key

if TYPE_CHECKING:
    import ssl


class Authority:
    def __init__(self, private_folder: str) -> None:
        self._key = new_key()
        self.pem = authority_certificate(self._key)
        self._folder = private_folder
        self._contexts: dict[str, ssl.SSLContext] = {}
        self._lock = threading.Lock()

    def context_for(self, host: str) -> ssl.SSLContext:
        """Server-side TLS as `host`, or as the name that the client's handshake asks for."""
        with self._lock:
            if host not in self._contexts:
                self._contexts[host] = self._new_context(host)
            return self._contexts[host]

    def _new_context(self, host: str) -> ssl.SSLContext:
        import ssl

        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.set_alpn_protocols(["h2", "http/1.1"])
        context.num_tickets = 0
        context.sni_callback = self._follow_server_name
        # The ssl module reads keys from files only. The authority's own key is never written.
        path = os.path.join(self._folder, "host.pem")
        with open(path, "wb") as file:
            file.write(host_identity(host, self._key))
        context.load_cert_chain(path)
        os.unlink(path)
        return context

    def _follow_server_name(
        self, connection: ssl.SSLSocket | ssl.SSLObject, name: str | None, _: object
    ) -> None:
        if name:
            connection.context = self.context_for(name)
            vars(connection)["requested_name"] = name
