"""The variables and files that point a server's HTTP clients at the proxy."""

import os
from collections.abc import Mapping

from mcpeak_recorder.proxy.guard import Guard

_PRELOADS = os.path.join(os.path.dirname(__file__), "preload")
_PROXY_NAMES = ("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy")
_BUNDLE_NAMES = (
    "SSL_CERT_FILE",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "AWS_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "npm_config_cafile",
)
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
        # The JVM takes the last value of a property.
        "JAVA_TOOL_OPTIONS": f"{inherited.get('JAVA_TOOL_OPTIONS', '')} {_java(folder, port)}",
    }


def _java(folder: str, port: int) -> str:
    proxies = (
        f"-D{scheme}.proxyHost=127.0.0.1 -D{scheme}.proxyPort={port}"
        for scheme in ("http", "https")
    )
    store = os.path.join(folder, "java.jks")
    return f'{" ".join(proxies)} -Dhttp.nonProxyHosts= "-Djavax.net.ssl.trustStore={store}"'
