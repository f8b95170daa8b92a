"""Input past a stated limit is refused in plain words, under a cap on memory and CPU time."""

import pytest

from tests.support.commands import run_command

CAPPED = ["prlimit", f"--as={2**30}", "--cpu=20"]
ALIASES = "openapi: 3.1.0\nk0: &k0 [0]\n" + "".join(
    f"k{n + 1}: &k{n + 1} [{', '.join([f'*k{n}'] * 9)}]\n" for n in range(30)
)
READERS = {
    "suite": ("in.json", "mcpeak test in.json -- mcpeak-mock empty.json"),
    "definition": ("in.json", "mcpeak-mock in.json"),
    "fixtures": ("in.json", "mcpeak generate --out o --fixtures in.json -- mcpeak-mock empty.json"),
    "servers": (".mcp.json", "mcpeak lint --server one"),
    "collection": ("in.json", "mcpeak-bridge in.json --state state"),
}


def refusal(folder, command):
    (folder / "empty.json").write_text('{"tools": []}')
    private = {"HOME": folder, "XDG_CONFIG_HOME": folder}
    done = run_command(*CAPPED, *command.split(), cwd=folder, env=private, input="")
    assert done.returncode == 2 and "Traceback" not in done.stderr, done.stderr
    return done.stderr


@pytest.mark.parametrize(("name", "command"), READERS.values(), ids=READERS)
def test_a_huge_file(tmp_path, name, command):
    with (tmp_path / name).open("wb") as file:
        file.truncate(2**32)
    assert " MB" in refusal(tmp_path, command)


@pytest.mark.parametrize(("name", "command"), READERS.values(), ids=READERS)
def test_a_deep_file(tmp_path, name, command):
    (tmp_path / name).write_text('{"a":' * 10**6 + "0" + "}" * 10**6)
    assert "128 levels" in refusal(tmp_path, command)


def test_yaml_aliases_that_multiply(tmp_path):
    (tmp_path / "in.yaml").write_text(ALIASES)
    command = "mcpeak-bridge in.yaml --state state"
    assert "5,000,000" in refusal(tmp_path, command)


@pytest.mark.parametrize(
    ("text", "cause"),
    [("#" * 2**21, "limit of 1 MB"), ("a = " + "[" * 10**5, "not valid TOML")],
    ids=["huge", "deep"],
)
def test_settings(tmp_path, text, cause):
    (tmp_path / "mcpeak.toml").write_text(text)
    assert cause in refusal(tmp_path, "mcpeak record --out r.db -- mcpeak-mock empty.json")
