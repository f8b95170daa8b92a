"""Following an OpenAPI description's `$ref`s, into the files beside it too."""

import posixpath
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote

from mcpeak.bridge.model import as_text
from mcpeak.problems import preview
from mcpeak_recorder.base.errors import UserError

MAX_FILES = 5000
_MAX_CHAIN = 32

ReadBeside = Callable[[str], Any]
"""Parses the file at a path that starts from the description's folder. Raises UserError."""


class BrokenReference(Exception):
    pass


class References:
    """Each file's references are rewritten to start from the description's folder."""

    def __init__(self, document: dict[str, Any], read_beside: ReadBeside | None) -> None:
        self._files: dict[str, Any] = {"": document}
        self._unread: dict[str, str] = {}
        self._outside: set[str] = set()
        if read_beside:
            self._read_files(read_beside)

    def follow(self, node: Any) -> dict[str, Any]:
        for _ in range(_MAX_CHAIN):
            if not isinstance(node, dict):
                return {}
            if "$ref" not in node:
                return node
            beside = {key: value for key, value in node.items() if key != "$ref"}
            node = self._target(as_text(node["$ref"]))
            if beside and isinstance(node, dict):
                node = node | beside
        raise BrokenReference("its references lead in a circle")

    def follow_if_possible(self, node: Any) -> Any:
        """For what is only shown: a reference that leads nowhere stays as written."""
        try:
            return self.follow(node) if isinstance(node, dict) else node
        except BrokenReference:
            return node

    def outside(self) -> dict[str, Any]:
        """What each reference to another file stands for."""
        return {ref: self.follow_if_possible({"$ref": ref}) for ref in self._outside}

    def _target(self, reference: str) -> Any:
        file, _, pointer = reference.partition("#")
        if file in self._unread:
            raise BrokenReference(f"{preview(file)} was not read. {self._unread[file]}")
        try:
            target = self._files[file]
            for step in unquote(pointer).split("/")[1:]:
                key = step.replace("~1", "/").replace("~0", "~")
                target = target[int(key) if isinstance(target, list) else key]
        except LookupError, TypeError, ValueError:
            raise BrokenReference(f"the reference {preview(reference)} leads nowhere") from None
        return target

    def _read_files(self, read_beside: ReadBeside) -> None:
        waiting = [""]
        while waiting:
            file = waiting.pop()
            for name in self._rebase(file) - self._files.keys() - self._unread.keys():
                if len(self._files) > MAX_FILES:
                    raise UserError(f"The source refers to more than {MAX_FILES:,} files.")
                try:
                    self._files[name] = read_beside(name)
                    waiting.append(name)
                except UserError as error:
                    self._unread[name] = f"{error.message} {error.hint}".rstrip(". ")

    def _rebase(self, file: str) -> set[str]:
        """Gives the files that this one refers to."""
        names = set()
        nodes = [self._files[file]]
        # A YAML alias puts one object in several places, and it must be rewritten once.
        seen = set()
        while nodes:
            node = nodes.pop()
            if not isinstance(node, dict | list) or id(node) in seen:
                continue
            seen.add(id(node))
            nodes.extend(node.values() if isinstance(node, dict) else node)
            if isinstance(node, dict) and isinstance(node.get("$ref"), str):
                path, mark, pointer = node["$ref"].partition("#")
                name = _beside(file, path)
                node["$ref"] = name + mark + pointer
                if name:
                    names.add(name)
                    self._outside.add(node["$ref"])
        return names


def _beside(file: str, path: str) -> str:
    if not path or "://" in path:
        return path or file
    return posixpath.normpath(posixpath.join(posixpath.dirname(file), path))
