"""Moving the credentials that are written in a collection's requests into secret variables."""

import re
from functools import cache

from mcpeak.bridge.credentials.recognition import (
    OUTER_REFERENCE,
    could_be_key,
    is_secret,
    referred_names,
)
from mcpeak.bridge.model import Auth, Body, Collection, Pairs, Request, Values
from mcpeak.net.addresses import split_login
from mcpeak_recorder import names_credential, replace_credentials

_SCHEME = re.compile(r"(?i)(?:bearer|basic|token) +")
_NAMED_REFERENCE = re.compile(r"""(?<![\w-])([\w-]++)["']?\s*+[:=>]\s*+["']?(\{\{[^{}]*+\}\})""")


def lift_credentials(collection: Collection) -> Collection:
    """Its `values.secret` then also names each variable that a request uses as a credential."""
    lifter = _Lifter(collection.values)
    requests = tuple(map(lifter.request, collection.requests))
    values = Values(lifter.variables, frozenset(lifter.secret))
    return collection._replace(requests=requests, values=values)


class _Lifter:
    def __init__(self, values: Values) -> None:
        self.variables, self.secret = dict(values.variables), set(values.secret)
        self._names: dict[str, str] = {}
        # Most requests repeat the same headers and auth.
        self._named, self._auth = cache(self._lift_named), cache(self._lift_auth)

    def request(self, request: Request) -> Request:
        return request._replace(
            url=self._url(request.url),
            query=self._pairs(request.query),
            path_params=self._pairs(request.path_params),
            headers=self._pairs(request.headers),
            body=self._body(request.body),
            auth=request.auth and tuple(tuple(map(self._auth, way)) for way in request.auth),
        )

    def _url(self, url: str) -> str:
        if (login := split_login(url)[1]) and login.password:
            url = url.replace(f":{login.password}@", f":{self._whole(login.password)}@", 1)
        return self._within(url)

    def _body(self, body: Body) -> Body:
        fields = (f._replace(value=self._named(f.name, f.value)) for f in body.fields)
        return body._replace(text=self._within(body.text), fields=tuple(fields))

    def _pairs(self, pairs: Pairs) -> Pairs:
        return tuple((name, value and self._named(name, value)) for name, value in pairs)

    def _lift_auth(self, auth: Auth) -> Auth:
        # Many APIs take the key as the user name.
        is_key = auth.place == "basic" and (not auth.secret or could_be_key(auth.name))
        name = self._whole(auth.name) if is_key else auth.name
        return auth._replace(name=name, secret=self._whole(auth.secret))

    def _lift_named(self, name: str, value: str) -> str:
        return self._whole(value) if is_secret(name, value) else self._within(value)

    def _within(self, text: str) -> str:
        """Lift the credentials that stand among other text."""
        if "{{" in text:
            for name, reference in _NAMED_REFERENCE.findall(text):
                if names_credential(name):
                    self.secret.update(referred_names(reference))
        return replace_credentials(text, self._whole)

    def _whole(self, text: str) -> str:
        """Lift a text that is one credential, perhaps after a scheme such as `Bearer`."""
        scheme = match[0] if (match := _SCHEME.match(text)) else ""
        secret = text.removeprefix(scheme)
        self.secret.update(referred_names(secret))
        if not OUTER_REFERENCE.sub("", secret).strip():
            return text
        name = self._names.setdefault(secret, f"$secret{len(self._names) + 1}")
        self.variables[name] = secret
        self.secret.add(name)
        return scheme + "{{" + name + "}}"
