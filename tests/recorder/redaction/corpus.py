"""Reads the corpora: calls as API references show them, model-labelled, with invented values.

`## Service` begins a call. `>` lines are its request and `<` lines its response: the request line,
headers, and after `>>` or `<<` the body. `$NAME=value` forwards a variable. `«secret hex32»` and
`«plain uuid»` draw a value, and `«secret =text»` gives one. `«again»` repeats the last secret.
`«wrong …»` is a value that the rules are known to misjudge.
"""

import base64
import re
import string
import uuid
from dataclasses import dataclass, field
from pathlib import Path
from random import Random

from tests.support.recordings import exchange, new_redactor, request

MARK = re.compile(r"«(secret|plain|again|wrong) ?([^»]*)»")
ALPHABETS = {
    "hex": "0123456789abcdef",
    "HEX": "0123456789ABCDEF",
    "mixed": string.ascii_letters + string.digits,
    "url": string.ascii_letters + string.digits + "-_",
    "lower": string.ascii_lowercase + string.digits,
    "upper": string.ascii_uppercase + string.digits,
    "digits": "123456789",
}


def draw(kind, random):
    if kind.startswith("="):
        return kind[1:]
    if kind == "uuid":
        return str(uuid.UUID(int=random.getrandbits(128), version=4))
    name, length = re.fullmatch(r"(\D+)(\d+)", kind).groups()
    if name == "base":
        return base64.b64encode(random.randbytes(int(length))).decode()
    return "".join(random.choices(ALPHABETS[name], k=int(length)))


@dataclass
class Sample:
    service: str
    text: str
    secrets: list[str] = field(default_factory=list)
    ordinary: list[str] = field(default_factory=list)

    def fill(self, random):
        def value(mark):
            if mark[1] == "again":
                return self.secrets[-1]
            drawn = draw(mark[2], random)
            if mark[1] != "wrong":
                (self.secrets if mark[1] == "secret" else self.ordinary).append(drawn)
            return drawn

        self.text = MARK.sub(value, self.text)
        return self

    def lines(self, prefix):
        return [
            line.removeprefix(prefix) for line in self.text.splitlines() if line.startswith(prefix)
        ]

    def exchange(self):
        first, *headers = self.lines("> ")
        method, url = first.split(" ", 1)
        sent = request(url, "\n".join(self.lines(">> ")), _headers(headers), method)
        return exchange(sent, "\n".join(self.lines("<< ")), _headers(self.lines("< ")))

    def stored(self):
        redactor = new_redactor(dict(line.split("=", 1) for line in self.lines("$")))
        sent, answer, *_ = redactor.exchange(self.exchange())[0]
        return f"{sent.url} {sent.headers} {answer.headers} {(sent.body + answer.body).decode()}"

    def mistakes(self):
        """The secrets that stayed, and the ordinary values that went."""
        stored = self.stored()
        leaked = [secret for secret in self.secrets if secret in stored]
        return leaked, [value for value in self.ordinary if value not in stored]


def samples(name, seed):
    text = Path(__file__).with_name(name).read_text(encoding="utf-8")
    random = Random(seed)
    return [Sample(*block.split("\n", 1)).fill(random) for block in text.split("## ")[1:]]


def _headers(lines):
    return [tuple(line.split(": ", 1)) for line in lines]
