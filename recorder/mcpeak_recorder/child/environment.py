"""The variables and files that point a server's HTTP clients at the proxy."""

import os
from collections.abc import Mapping

from mcpeak_recorder.proxy.guard import Guard
from mcpeak_recorder.proxy.java import STORE_PASSWORD
from mcpeak_recorder.proxy.trust import BUNDLE_VARIABLES

_PRELOADS = os.path.join(os.path.dirname(__file__), "preload")
_PROXY_NAMES = ("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy")
_BUNDLE_NAMES = ("SSL_CERT_FILE", *BUNDLE_VARIABLES)
OFFLINE_LAUNCHERS = {"npm_config_offline": "true", "UV_OFFLINE": "1"}


def child_environment(
    inherited: Mapping[str, str], folder: str, port: int, guard: Guard
) -> dict[str, str]:
    kept = {
        name: value
        for name, value in inherited.items()
        if name.upper() not in ("NO_PROXY", "ALL_PROXY")
    }

    def before(name: str, ours: str, separator: str = " ") -> dict[str, str]:
        return {name: separator.join(filter(None, (ours, inherited.get(name))))}

    node_preload = os.path.join(_PRELOADS, "node.cjs").replace("\\", "/")
    return {
        # Sets keep one order, and so do the requests built from them.
        "PYTHONHASHSEED": "0",
        **kept,
        **dict.fromkeys(_PROXY_NAMES, f"http://{guard.user_and_password}@127.0.0.1:{port}"),
        **dict.fromkeys(_BUNDLE_NAMES, os.path.join(folder, "bundle.pem")),
        "NODE_EXTRA_CA_CERTS": os.path.join(folder, "node.pem"),
        "MCPEAK_PROXY": f"{port} {guard.credentials} {folder}",
        **before("PYTHONPATH", _PRELOADS, os.pathsep),
        **before("NODE_OPTIONS", f'--require "{node_preload}"'),
        # The JVM takes the last value of a property, and reads this after its command line.
        "_JAVA_OPTIONS": f"{inherited.get('_JAVA_OPTIONS', '')} {_java_options(folder, port)}",
    }


def _java_options(folder: str, port: int) -> str:
    properties = {
        "http.proxyHost": "127.0.0.1",
        "http.proxyPort": port,
        "https.proxyHost": "127.0.0.1",
        "https.proxyPort": port,
        "http.nonProxyHosts": "",
        "javax.net.ssl.trustStore": os.path.join(folder, "java.jks"),
        "javax.net.ssl.trustStoreType": "JKS",
        "javax.net.ssl.trustStorePassword": STORE_PASSWORD,
    }
    return " ".join(f'"-D{name}={value}"' for name, value in properties.items())
