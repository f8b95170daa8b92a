"""The shape rule: secrets that can be told by their look, wherever they stand."""

import re
from typing import NamedTuple

from mcpeak_recorder.redaction import values
from mcpeak_recorder.redaction.findings import Finding, found
from mcpeak_recorder.redaction.patterns import lazy


class Shape(NamedTuple):
    """`pattern` is tried only where `start` stands, and its last group is the secret."""

    name: str
    start: bytes
    pattern: re.Pattern[bytes]

    def at(self, data: bytes, position: int) -> Finding | None:
        if not (
            data.startswith(self.start, position) and (match := self.pattern.match(data, position))
        ):
            return None
        finding = found(data, *match.span(match.lastindex or 0), "shape", self.name)
        if self.name == "webhook URL":
            return finding._replace(followed=(finding.value, finding.value.rpartition(b"/")[2]))
        # A JWT's stand-in is reported, and dropped later, so that no search restarts inside it.
        return None if self.name != "JWT" and values.is_data(finding.value) else finding


_ALNUM = "[A-Za-z0-9]"
# The bounds keep the time linear when a text repeats a prefix.
_KEYS = [
    ("AWS key", "AKIA ASIA", "[A-Z0-9]{16}(?![A-Za-z0-9])"),
    ("Atlassian token", "ATATT3", r"[\w=-]{40,}"),
    ("DigitalOcean token", "dop_v1_ doo_v1_ dor_v1_", "[0-9a-f]{64}"),
    ("Figma token", "figd_", r"[\w-]{36,}"),
    ("GitHub token", "ghp_ gho_ ghu_ ghs_ ghr_", _ALNUM + "{30,}"),
    ("GitHub token", "github_pat_", r"\w{50,}"),
    ("GitLab token", "glpat- gldt- glrt-", r"[\w-]{20,}"),
    ("Google key", "AIza", r"[\w-]{35,}"),
    ("Google token", "ya29. GOCSPX-", r"[\w-][\w.-]{18,}[\w-]"),
    ("Grafana token", "glsa_", _ALNUM + "{32}_[0-9a-f]{8}"),
    ("Hugging Face token", "hf_", _ALNUM + "{34,}"),
    ("Linear key", "lin_api_", _ALNUM + "{32,}"),
    ("model API key", "gsk_ pplx- r8_ xai-", _ALNUM + "{32,}"),
    (
        "model API key",
        "sk- tvly-",
        rf"(?=[\w-]{{0,99}}?{_ALNUM}{{16}})(?=\D{{0,99}}\d)[\w-]{{20,}}",
    ),
    ("Notion token", "ntn_ secret_", _ALNUM + "{40,}"),
    ("npm token", "npm_", _ALNUM + "{36,}"),
    ("Postman key", "PMAK-", "[0-9a-f]{24}-[0-9a-f]{34}"),
    ("PyPI token", "pypi-AgE", r"[\w-]{50,}"),
    ("SendGrid key", "SG.", r"[\w-]{20,24}\.[\w-]{39,}"),
    ("Sentry token", "sntrys_ sntryu_", r"[\w+/=]{40,}"),
    ("Shopify token", "shpat_ shpca_ shppa_ shpss_", "[0-9a-fA-F]{32}"),
    ("Slack token", "xoxa- xoxb- xoxc- xoxe- xoxp- xoxr- xoxs- xapp-", r"\d[A-Za-z0-9-]{10,}"),
    ("Stripe key", "sk_live_ sk_test_ rk_live_ rk_test_ whsec_", _ALNUM + "{16,}"),
    ("Vault token", "hvs. hvb.", r"[\w-]{24,}"),
]
_WEBHOOKS = (
    "hooks.slack.com/services/ hooks.slack.com/workflows/ hooks.slack.com/triggers/ "
    "discord.com/api/webhooks/ discordapp.com/api/webhooks/ webhook.office.com/webhookb2/ "
    "hooks.zapier.com/hooks/catch/"
)
_PEM_BREAK = r"(?>\s|\\+[nr])*+"
_PEM_LINE = r"(?:(?>[A-Za-z0-9+/=]|\\+/){16,}+|[A-Z][\w-]+: [\w ,.-]++)"
_OTHERS = [
    ("JWT", "eyJ", r"(?<![A-Za-z0-9])eyJ[\w-]{8,2000}+\.[\w-]*+\.[\w-]*+(?:\.[\w-]++\.[\w-]++)?"),
    (
        "private key",
        "-----BEGIN ",
        rf"-----BEGIN [A-Z ]{{0,20}}PRIVATE KEY(?: BLOCK)?-----(?>{_PEM_BREAK}{_PEM_LINE})++"
        rf"(?:(?>{_PEM_BREAK}[A-Za-z0-9+/=]++){{0,2}}+{_PEM_BREAK}-----END [A-Z ]{{0,40}}-----)?",
    ),
    ("Telegram token", ":AA", r"(?<=\d{8}):(AA[\w-]{30,})"),
    (
        "URL password",
        "://",
        r"://(?:[^\s/?#:\"<>\\]{0,256}+:([^\s/?#\"<>\\]{1,512})"
        r"|(?=[A-Za-z_-]{0,256}+\d)([\w-]{20,256}+))@(?=[\w\[])",
    ),
]


def shapes() -> list[Shape]:
    keys = [
        (name, start, f"(?<!{_ALNUM}){_literal(start)}{rest}")
        for name, starts, rest in _KEYS
        for start in starts.split()
    ]
    webhooks = [
        ("webhook URL", start, _literal(start) + r"([\w@-]++(?>/[\w@-]++)++)")
        for start in _WEBHOOKS.split()
    ]
    return [
        Shape(name, start.encode(), lazy(source.encode()))
        for name, start, source in (*keys, *webhooks, *_OTHERS)
    ]


def _literal(start: str) -> str:
    return start.replace(".", "[.]")
