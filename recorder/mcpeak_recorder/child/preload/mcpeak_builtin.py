"""Runs inside Python servers, so it keeps to what Python 3.8 can run."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


class Replacement:
    """Stands in for a built-in function. Like one, it does not become a method in a class."""

    def __init__(self, module: Any, name: str, function: Callable[..., Any]) -> None:
        self._function = function
        self.__wrapped__ = getattr(module, name)
        self.__module__ = module.__name__
        self.__name__ = self.__qualname__ = name

    def __call__(self, *args: Any, **options: Any) -> Any:
        return self._function(*args, **options)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__wrapped__, name)

    def __reduce__(self) -> str:
        return self.__name__


def replace(module: Any, name: str, function: Callable[..., Any]) -> None:
    setattr(module, name, Replacement(module, name, function))
