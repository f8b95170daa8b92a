"""Who is to hear that a list or a resource has changed."""

import threading
from collections.abc import Collection
from typing import NamedTuple

from mcpeak.protocol.revisions import FEATURES, SUBSCRIPTION_KEY, Json, member
from mcpeak.protocol.server.peer import Channel


class _Interest(NamedTuple):
    features: Collection[str]
    uris: Collection[str]


class Subscriptions:
    def __init__(self) -> None:
        # By channel and the id of `subscriptions/listen`, which a legacy client does not have.
        self._interests: dict[tuple[Channel, object], _Interest] = {}
        self._announcing = threading.Lock()

    def __len__(self) -> int:
        return len(self._interests)

    def add_legacy(self, channel: Channel) -> None:
        self._interests[channel, None] = _Interest(FEATURES, channel.session.subscribed_uris)

    def add(self, channel: Channel, request: Json, capabilities: Json) -> None:
        """Grant as much of a `subscriptions/listen` as the server's capabilities allow."""
        wanted = member(request, "params", "notifications")
        features = [
            feature
            for feature in FEATURES
            if member(wanted, f"{feature}ListChanged") is True
            and member(capabilities, feature, "listChanged")
        ]
        granted: Json = {f"{feature}ListChanged": True for feature in features}
        uris = member(wanted, "resourceSubscriptions")
        if isinstance(uris, list) and member(capabilities, "resources", "subscribe"):
            granted["resourceSubscriptions"] = uris
        interest = _Interest(features, granted.get("resourceSubscriptions", ()))
        # No change may come before the acknowledgement, or be lost just after it.
        with self._announcing:
            _notify(channel, request["id"], "subscriptions/acknowledged", notifications=granted)
            self._interests[channel, request["id"]] = interest

    def remove(self, channel: Channel, subscription: object) -> None:
        self._interests.pop((channel, subscription), None)

    def announce_list(self, feature: str) -> None:
        with self._announcing:
            for (channel, subscription), interest in self._interests.copy().items():
                if feature in interest.features:
                    _notify(channel, subscription, f"{feature}/list_changed")

    def announce_resource(self, uri: str) -> None:
        with self._announcing:
            for (channel, subscription), interest in self._interests.copy().items():
                if uri in interest.uris:
                    _notify(channel, subscription, "resources/updated", uri=uri)


def _notify(channel: Channel, subscription: object, name: str, **params: object) -> None:
    if subscription is not None:
        params["_meta"] = {SUBSCRIPTION_KEY: subscription}
    channel.send({"jsonrpc": "2.0", "method": f"notifications/{name}", "params": params})
