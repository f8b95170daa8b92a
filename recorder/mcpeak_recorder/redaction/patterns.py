"""Regular expressions that cost nothing until they are used."""

import re
from typing import Any, AnyStr, cast


class _Lazy:
    def __init__(self, source: str | bytes) -> None:
        self.pattern = source

    def __getattr__(self, name: str) -> Any:
        member = getattr(re.compile(self.pattern), name)
        setattr(self, name, member)
        return member


def lazy[AnyStr: (bytes, str)](source: AnyStr) -> re.Pattern[AnyStr]:
    """Compiling all of ours would slow the start of every command, and a run needs few of them."""
    return cast("re.Pattern[AnyStr]", _Lazy(source))
