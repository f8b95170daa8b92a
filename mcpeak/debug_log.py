"""The log that `--verbose` writes to stderr. It is redacted, so it can go into a bug report."""

import logging
import os

from mcpeak.config import load_config
from mcpeak.terminal import printable
from mcpeak_recorder import Redactor

_PACKAGES = ("mcpeak", "mcpeak_recorder", "mcpeak_dashboard")


class _RedactingFormatter(logging.Formatter):
    def __init__(self) -> None:
        super().__init__("%(relativeCreated)6.0f ms %(name)s: %(message)s")
        self._redactor = Redactor(load_config().recorder)
        self._redactor.learn_environment(os.environ)

    def format(self, record: logging.LogRecord) -> str:
        return printable(self._redactor.text(super().format(record)))


def start_debug_log() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_RedactingFormatter())
    for package in _PACKAGES:
        logger = logging.getLogger(package)
        logger.setLevel(logging.DEBUG)
        logger.addHandler(handler)
        logger.propagate = False
