"""A mitmproxy or h11 that has changed inside is named before anything is recorded."""


def test_a_missing_private_part_gets_a_clear_error(project):
    change = "del h11._receivebuffer.ReceiveBuffer.maybe_extract_lines"
    (project.folder / "other").mkdir()
    (project.folder / "other" / "sitecustomize.py").write_text(f"import h11\n{change}")
    project.sends("http://127.0.0.1:9")
    output = project.record(status=2, env={"PYTHONPATH": "other"}).output
    assert "cannot record with mitmproxy 12" in output and "pip install" in output
    assert list(project.folder.glob("run.session.db*")) == []
