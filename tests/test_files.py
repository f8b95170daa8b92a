import errno

import pytest

from mcpeak.files import check_outputs, load_json, read_text, update_json, write_atomic
from mcpeak_recorder.base.errors import UserError


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_reads_files_as_people_save_them(tmp_path, encoding):
    (tmp_path / "f").write_bytes('{\r\n"city": "서울"}\r\n'.encode(encoding))
    assert load_json(tmp_path / "f", "suite") == {"city": "서울"}


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "it is empty"),
        (b'{\n"a": nope}', "line 2 column 6"),
        ('{\n"a": "서울"}'.encode("cp949"), r"not Unicode text \(line 2\)"),
    ],
)
def test_a_broken_file_names_the_cause(tmp_path, data, cause):
    (tmp_path / "f").write_bytes(data)
    with pytest.raises(UserError, match=cause):
        load_json(tmp_path / "f", "suite")


def test_a_file_past_the_limit_is_refused(tmp_path):
    (tmp_path / "f").write_bytes(b" " * (2**20 + 1))
    with pytest.raises(UserError, match="limit of 1 MB"):
        read_text(tmp_path / "f", "suite", limit=2**20)


@pytest.mark.parametrize("fault", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
def test_a_write_cut_short_keeps_the_old_file(tmp_path, fault):
    def chunks():
        yield b"new"
        raise fault

    (tmp_path / "f").write_bytes(b"old")
    with pytest.raises((UserError, KeyboardInterrupt)):
        write_atomic(tmp_path / "f", chunks())
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_replacing_keeps_links_and_permissions(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.touch(0o640)
    link.symlink_to(real)
    write_atomic(link, b"new")
    assert (link.is_symlink(), real.read_bytes()) == (True, b"new")
    assert real.stat().st_mode & 0o777 == 0o640
    write_atomic(real, b"secret", private=True)
    assert real.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_an_update_keeps_the_encoding_and_the_layout(tmp_path, encoding):
    text = '{ "city" : "서울",\r\n  "days" : 1 }'
    (tmp_path / "f").write_bytes(text.encode(encoding))
    update_json(tmp_path / "f", {"city": "서울", "days": 2})
    assert (tmp_path / "f").read_bytes() == text.replace("1", "2").encode(encoding)


@pytest.mark.parametrize(
    "outputs",
    [
        {"--junit": "./a.json"},
        {"--junit": "link.json"},
        {"--har": "b.session/case.json"},
        {"--har": "new.json", "--mock": "b.session/../new.json"},
    ],
)
def test_no_output_overwrites_an_input_or_another_output(tmp_path, monkeypatch, outputs):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.json").touch()
    (tmp_path / "link.json").symlink_to("a.json")
    (tmp_path / "b.session").mkdir()
    check_outputs(["a.json", "b.session"], {"--har": "c.json", "--mock": "d.json", "--suite": None})
    with pytest.raises(UserError, match="would overwrite"):
        check_outputs(["a.json", "b.session"], outputs)
