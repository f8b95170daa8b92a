from tests.support.commands import run_command

COMMAND = """
import argparse, logging, os
from mcpeak.entry import run

def work(args):
    token = os.environ["SHOP_TOKEN"]
    logging.getLogger("mcpeak.runner").debug("Sent %s and password=%s", token, "fig-20984")
    return 0

def build_parser():
    parser = argparse.ArgumentParser()
    parser.add_subparsers().add_parser("go").set_defaults(run=work)
    return parser

run(build_parser)
"""


def test_verbose_gives_a_redacted_log():
    env = {"SHOP_TOKEN": "plum-7731-aa9Zq"}
    assert run_command("python", "-c", COMMAND, "go", env=env).stderr == ""
    log = run_command("python", "-c", COMMAND, "go", "--verbose", env=env).stderr
    assert "mcpeak.runner: Sent redacted-" in log
    assert "plum" not in log and "fig" not in log
