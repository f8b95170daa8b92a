"""Outside programs, pinned by their callers and installed once into `.tools`."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys

from tests.support.commands import BIN, ROOT


def find_chromium():
    names = (os.environ.get("CHROMIUM", ""), "chromium", "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, names)), None)


def npm_packages(*packages):
    """A folder whose `node_modules` holds the packages. Copy a script there, or link to that."""
    install = ["npm", "install", "--no-audit", "--no-fund", "--no-package-lock", "--ignore-scripts"]
    return _installed("npm", packages, lambda to: [[*install, "--prefix", to, *packages]])


def python_packages(*packages, python=sys.executable):
    """A virtual environment of its own, with the packages' commands in `bin`."""
    install = [BIN / "uv", "pip", "install", "--compile-bytecode", *packages]
    return _installed(
        "python",
        (*packages, str(python)),
        lambda to: [[python, "-m", "venv", "--without-pip", to], [*install, "--python", to]],
    )


def conda_packages(*packages):
    """A prefix with the packages' programs in `bin`."""
    create = ["micromamba", "create", "--yes", "--channel", "conda-forge", *packages]
    return _installed("conda", packages, lambda to: [[*create, "--prefix", to]])


def days_later(days):
    """The variables that put the clock of a program ahead. Go programs do not heed them."""
    # libfaketime makes Python's time.sleep fail.
    source = ROOT / "tests" / "support" / "later.c"
    build = ["cc", "-shared", "-fPIC", source, "-ldl", "-o"]
    folder = _installed(
        "c", [source.read_text()], lambda to: [["mkdir", to], [*build, to / "later.so"]]
    )
    return {"LD_PRELOAD": str(folder / "later.so"), "DAYS_LATER": str(days)}


def _installed(kind, packages, commands):
    digest = hashlib.sha256(" ".join(sorted(packages)).encode()).hexdigest()[:10]
    folder = ROOT / ".tools" / f"{kind}-{digest}"
    folder.parent.mkdir(exist_ok=True)
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / ".complete").exists():
            shutil.rmtree(folder, ignore_errors=True)
            for command in commands(folder):
                done = subprocess.run(command, capture_output=True, text=True, cwd=folder.parent)
                assert done.returncode == 0, f"{command} failed:\n{done.stdout}{done.stderr}"
            (folder / ".complete").touch()
    return folder
