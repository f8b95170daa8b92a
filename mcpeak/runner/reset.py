"""The command that puts outside state back before a pass."""

import os
import subprocess
import tempfile

from mcpeak.process.tree import ProcessTree, describe_exit
from mcpeak.protocol.client.client import STDERR_LINES
from mcpeak.shown import Shown
from mcpeak_recorder.base.errors import UserError


def run_reset(command: str, shown: Shown) -> ProcessTree:
    """Run it in the shell. What it leaves running, such as an API, lives until the tree ends."""
    shell = [os.environ["COMSPEC"], "/c"] if os.name == "nt" else ["/bin/sh", "-c"]
    with tempfile.TemporaryFile() as output:
        tree = ProcessTree(
            [*shell, command], stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
        try:
            if status := tree.child.wait():
                output.seek(0)
                shown.learn_environment()
                said = shown.tail(output.read().decode(errors="replace"), STDERR_LINES)
                message = "\n  ".join([f"The reset command {describe_exit(status)}.", *said])
                raise UserError(
                    message, "Fix --reset-cmd. Nothing runs on state that was not reset."
                )
        except BaseException:
            tree.end()
            raise
    return tree
