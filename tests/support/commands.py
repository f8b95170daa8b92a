"""Running our commands as users do."""

import os
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).parents[2]
BIN = Path(sys.executable).parent


def environment(**extra):
    """The caller's environment, with our commands first on PATH."""
    path = f"{BIN}{os.pathsep}{os.environ['PATH']}"
    return os.environ | {"PATH": path} | {name: str(value) for name, value in extra.items()}


def run_command(*argv, env=None, timeout=120, **options):
    return subprocess.run(
        [str(word) for word in argv],
        env=environment(**env or {}),
        capture_output=True,
        encoding="utf-8",
        timeout=timeout,
        **options,
    )


def start_command(*argv, env=None, **options):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(
        [str(word) for word in argv],
        env=environment(**env or {}),
        encoding="utf-8",
        **pipes | options,
    )


def wait_until(condition, timeout=60):
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return result
