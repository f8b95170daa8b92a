"""`python -m benchmarks [AREA…]` prints each ratio beside its baseline."""

import os
import sys
from importlib import import_module
from pathlib import Path

AREAS = [
    path.stem
    for path in sorted(Path(__file__).parent.glob("[a-z]*.py"))
    if "\ndef run(" in path.read_text(encoding="utf-8")
]

# An installed package has bytecode, so let the warm-up round write it.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

for area in sys.argv[1:] or AREAS:
    if area not in AREAS:
        sys.exit(f"No benchmark is named {area}. Choose from: {', '.join(AREAS)}.")
    print(f"\n{area}")
    for ratio in import_module(f"benchmarks.{area}").run():
        print(f"  {ratio}", flush=True)
