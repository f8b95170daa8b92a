"""Where the templates, static files and the example project are."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
# A wheel carries them in the package; a checkout keeps them at its root.
_ROOT = _PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parents[1]

TEMPLATES = _ROOT / "templates"
STATIC = _ROOT / "static"
EXAMPLE = _ROOT / "examples" / "weather"
