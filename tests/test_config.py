import pytest

from mcpeak.config import load_config
from mcpeak_recorder.base.errors import UserError
from mcpeak_recorder.settings import Settings


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_settings_are_found_above_and_paths_follow_the_file(tmp_path, encoding):
    text = '[redaction]\r\nnames = ["비밀"]\r\n[upstream]\r\nca_file = "ca.pem"\r\n'
    (tmp_path / "mcpeak.toml").write_bytes(text.encode(encoding))
    (tmp_path / "inner").mkdir()
    expected = Settings(names=("비밀",), ca_file=str(tmp_path / "ca.pem"))
    assert load_config(tmp_path / "inner").recorder == expected


def test_the_search_stops_at_the_repository(tmp_path):
    (tmp_path / "mcpeak.toml").write_text('[redaction]\nkeep = ["token"]')
    (tmp_path / "project" / ".git").mkdir(parents=True)
    assert load_config(tmp_path / "project").recorder == Settings()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[redaction", "not valid TOML"),
        ("[redactoin]", 'Did you mean "redaction"'),
        ('[redaction]\nname = ["a"]', 'Did you mean "names"'),
        ('[redaction]\nnames = "a"', "expected a list of strings"),
        ("[matching]\nignore = [1]", r"ignore\[0\]: expected a string"),
        ('[redaction]\npatterns = ["("]', r"patterns\[0\]: not a regular expression"),
        ("[suite]", "two brackets"),
        ("matching = 1", "expected a table"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, cause):
    (tmp_path / "mcpeak.toml").write_text(text)
    with pytest.raises(UserError, match=cause):
        load_config(tmp_path)
