"""The folder form of a recording."""

import json
import os
import random
import re
import shutil
import unicodedata
from pathlib import Path

import pytest

from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.errors import UserError
from mcpeak_recorder.model import (
    CALL_TOOL,
    ClientExchange,
    Exchange,
    Operation,
    RecordedCase,
    ServerDescription,
)
from mcpeak_recorder.store import folder_files
from mcpeak_recorder.store.editing import convert
from mcpeak_recorder.store.reader import open_recording
from mcpeak_recorder.store.saving import scratch_tables
from tests.support.recordings import close, exchange, new_writer, request
from tests.support.stored import bodies_by_case, files_in, run_cases, text_result

FORMAT_1 = Path(__file__).with_name("format-1.session.db")
WORDS = ["a", "서울", "é", "😀", "<b>&", "a/b", '"', "\\", "\r\n", "\0", "\u2028", "", "\\u0041"]
IDS = [
    *("a", "A", "a.b", "a/b", "..", "", "CON", "nul", "recording", "startup", "a ", "a*?:<>|"),
    *("é", unicodedata.normalize("NFD", "é"), "ß", "SS", "서울" * 200, "x" * 300, "x" * 301),
]
PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256))


def any_value(chance, depth=0):
    kind = chance.randrange(2 if not depth else 6 if depth < 4 else 4) + (0 if depth else 4)
    if kind < 2:
        return "".join(chance.choices(WORDS, k=chance.randrange(4)))
    if kind < 4:
        spelled = ["1.10", "1e3", "-0", "0.100000000000000001", "12345678901234567890", "7", "null"]
        return jsontext.parse(chance.choice(spelled))
    items = [any_value(chance, depth + 1) for _ in range(chance.randrange(4))]
    return items if kind == 4 else dict(zip(chance.sample(WORDS, 4), items, strict=False))


def any_body(chance):
    value = any_value(chance)
    text = jsontext.compact(value)
    plain = json.loads(text)
    body = chance.choice(
        [
            text,
            text.replace("/", "\\/").replace("<", "\\u003c") + "\n",
            text.replace("é", "\\u00E9", 1),
            json.dumps(plain),
            json.dumps(plain, indent=chance.choice([1, 4, "\t"]), ensure_ascii=False),
            json.dumps(plain, indent=2, separators=(",", " : ")).replace("\n", "\r\n"),
            f"\ufeff{text}",
            f"{text}\n{text}\n",
            text[: len(text) // 2],
            '{"a":1,"a":"\\ud800"}',
            "[" * 200 + "]" * 200,
            "a=1&b=%20&&c",
            "line\r\nline\rline\n\nline",
            "",
            PNG,
            "서울\r\n".encode("euc-kr"),
            chance.randbytes(20),
        ]
    )
    return body if isinstance(body, bytes) else body.encode()


def any_call(chance, interaction):
    headers = [(chance.choice(["Accept", "accept", ":odd"]), chance.choice([*WORDS, " a: b "]))]
    sent = request(f"/{chance.randrange(9)}?q=서울", any_body(chance), headers)
    details = {"interaction": interaction, "started_at": 1e9 + chance.random()}
    details |= chance.choice(
        [
            {},
            {"link_uncertain": True, "facts": {"note": any_value(chance)}},
            {"http_version": "HTTP/2", "address": "192.0.2.1", "duration": chance.random()},
            {"request_not_kept": "too large", "response_not_kept": "too large"},
        ]
    )
    return chance.choice(
        [
            exchange(sent, any_body(chance), headers * 2, chance.choice([200, 404]), **details),
            exchange(sent, any_body(chance), state="failed", failure="cut short", **details),
            Exchange(sent, None, "unfinished", **details),
        ]
    )


def record_anything(chance, path):
    writer = new_writer(path, command=["run", chance.choice(WORDS)])
    writer.describe_server(ServerDescription(tools=[{"name": any_value(chance)}], prompts=[]))
    for case in [*chance.sample(IDS, chance.randrange(4)), None][: chance.choice([3, 4])]:
        for _ in range(chance.randrange(2)):
            writer.add(any_call(chance, 0))
        suite = "" if case is None else chance.choice(["", "s"])
        if case is not None:
            writer.begin_case(RecordedCase(id=case, suite=suite, unique="u1", facts={"a": [1]}))
        method = chance.choice([CALL_TOOL, "resources/read"])
        operation = Operation(method=method, name=chance.choice(WORDS), params=any_value(chance))
        running = [writer.begin(operation, case, suite) for _ in range(chance.randrange(4))]
        for cause in chance.choices([0, *running], k=chance.randrange(5)):
            writer.add(any_call(chance, cause))
        for id in running[chance.randrange(2) :]:
            text = chance.choice([any_body(chance).decode(errors="replace"), any_value(chance)])
            asked = [ClientExchange(method="roots/list", params={}, result=any_value(chance))]
            ending = chance.choice([(text_result(text), None, asked), (None, "no", (), -32602)])
            writer.end(id, *ending)
    close(writer)


def rows_of(path):
    """All that is stored, apart from the file's own identity."""
    with scratch_tables(str(path)) as tables:
        dump = [line for line in tables.database.iterdump() if "'identity'" not in line]
        texts = tables.database.execute("SELECT hex(tool), hex(case_id) FROM tool_calls")
        return sorted(dump), texts.fetchall()


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(n, marks=pytest.mark.full) for n in range(1, 6))]
)
def test_any_recording_goes_to_text_and_back_byte_for_byte(tmp_path, seed):
    chance = random.Random(seed)
    for round in range(20):
        names = ("1.db", "2.session", "3.db", "4.session")
        first, text, back, again = (tmp_path / f"{round}-{name}" for name in names)
        record_anything(chance, first)
        for source, target in ((first, text), (text, back), (back, again)):
            convert(source, target)
        assert rows_of(back) == rows_of(first)
        assert files_in(again) == files_in(text)


def test_version_1_goes_to_text_whole(tmp_path):
    convert(FORMAT_1, tmp_path / "a.session")
    with open_recording(FORMAT_1) as old, open_recording(tmp_path / "a.session") as new:
        assert list(new.all_exchanges()) == list(old.all_exchanges())
        assert list(new.all_interactions()) == list(old.all_interactions())
        assert (new.origin, new.cases(), new.facts) == (old.origin, old.cases(), old.facts)
        assert (new.numbered, new.hidden_totals()) == (old.numbered, old.hidden_totals())


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "a.session"
    cases = {
        "city": [exchange("/city", '{"name": "\\uc11c\\uc6b8", "tempC": 21.50}', [("X-A", "1")])],
        "photo": [exchange("/photo", PNG, [("Content-Type", "image/png")])],
    }
    run_cases(path, cases, results={"city": '{"sky":"clear","wind":3}'})
    return path


def edit(path, old, new):
    """Gives the line of the change."""
    text = path.read_text()
    path.write_text(text.replace(old, new, 1))
    return text[: text.index(old)].count("\n") + 1


def body_of(path, id=1):
    with open_recording(path) as recording:
        return recording.exchange(id).response.body


def test_a_reviewer_reads_a_field_a_line_and_finds_images_beside(path):
    lines = [line.strip() for line in (path / "s.city.json").read_text().splitlines()]
    assert {'"name": "서울",', '"tempC": 21.50', '"sky": "clear",', '"X-A: 1"'} <= {*lines}
    assert [file.read_bytes() for file in path.glob("s.photo.*.png")] == [PNG]


def test_an_edit_is_served_in_the_apis_own_spelling(path):
    body_of(path)
    edit(path / "s.city.json", "21.50", '-4, "sky": "눈"')
    assert body_of(path) == b'{"name": "\\uc11c\\uc6b8", "tempC": -4, "sky": "\\ub208"}'


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ('"tempC": 21.50', '"tempC": 21,50', "not valid JSON"),
        ('"tempC": 21.50', '"tempC": NaN', "NaN"),
        ('"tempC": 21.50', '"name": 1', "twice"),
        ('"tempC": 21.50', '"tempC": ' + "[" * 999 + "]" * 999, "levels deep"),
        ('"status": 200', '"staus": 200', 'did you mean "status"'),
        ('"status": 200', '"status": "200"', "whole number"),
        ('"status": 200', '"status": 20', "from 100 to 999"),
        ('"X-A: 1"', '"X-A 1"', "Name: value"),
        ('"url": "https://', '"url": "', "must begin with http"),
        ('"time": [', '"time": ["now", ', "in seconds"),
        ('"position": 1', '"position": "first"', "a number"),
        ('  "position": 1', '<<<<<<< HEAD\n  "position": 1', "merge conflict"),
    ],
)
def test_a_slip_is_named_with_its_file_and_line(path, old, new, problem):
    line = edit(path / "s.city.json", old, new)
    with pytest.raises(UserError, match=re.escape(f"s.city.json, line {line}: ")) as caught:
        open_recording(path)
    assert problem in caught.value.message
    before = files_in(path)
    with pytest.raises(UserError, match=f"line {line}"):
        run_cases(path, {"photo": []}, has=["city", "photo"])
    assert files_in(path) == before


def test_any_one_value_of_another_type_is_read_or_named(path):
    for file in path.glob("*.json"):
        text = file.read_text()
        for line in re.finditer(r'(?m)^ *(?:"\w+": )?([^\[{\n]*?|\[.*\]|\{.*\}),?$', text):
            for other in ("null", "[1]", '{"a": 1}', '"x"', "-1e999"):
                file.write_text(text[: line.start(1)] + other + text[line.end(1) :])
                try:
                    with open_recording(path) as recording:
                        assert len(list(recording.all_exchanges())) == 2
                except UserError as error:
                    assert f"{file.name}, line " in error.message
        file.write_text(text)


def test_a_copied_file_and_a_lost_body_are_named(path):
    copy = shutil.copy(path / "s.city.json", path / "s.city copy.json")
    with pytest.raises(UserError, match=r"line 2: s\.city copy\.json holds this case too"):
        open_recording(path)
    os.unlink(copy)
    (image,) = path.glob("*.png")
    image.rename(path.parent / "elsewhere")
    image.symlink_to(path.parent / "elsewhere")
    with pytest.raises(UserError, match=f"there is no file .{image.name}"):
        open_recording(path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_as_windows_saves_them_give_the_same_bytes_and_are_left_alone(path, encoding):
    before = rows_of(path)
    for file in path.glob("*.json"):
        file.write_bytes(file.read_text().replace("\n", "\r\n").encode(encoding))
    assert rows_of(path) == before
    saved = files_in(path)
    run_cases(path, {"new": []}, has=["city", "new", "photo"])
    assert files_in(path).items() > saved.items()


def test_any_case_id_gets_a_file_name_that_every_system_takes(tmp_path):
    path = tmp_path / "a.session"
    run_cases(path, {id: [exchange(body=id)] for id in IDS}, suite="")
    names = {unicodedata.normalize("NFD", name.casefold()) for name in os.listdir(path)}
    assert len(names) == len(IDS) + 3
    for name in os.listdir(path):
        assert len(name.encode()) < 120
        assert re.fullmatch(r"(?!(con|nul)\.)[\w~.-]+\.json|\.gitattributes", name)
    assert list(bodies_by_case(path).items()) == [(id, [id]) for id in IDS]


def test_a_sqlite_file_with_the_name_of_a_folder_stays_one(tmp_path):
    path = shutil.copy(FORMAT_1, tmp_path / "a.session")
    run_cases(path, {"a": []})
    assert path.is_file()


def test_a_file_past_the_limit_is_refused_unread(path):
    os.truncate(path / "s.city.json", folder_files.MAX_FILE_BYTES + 1)
    with pytest.raises(UserError, match="over the limit of 256 MB"):
        open_recording(path)


@pytest.mark.parametrize(("step", "survives"), [("rename", 0), ("replace", 0), ("replace", 1)])
def test_a_writer_that_dies_leaves_the_old_recording_or_the_new(
    tmp_path, monkeypatch, step, survives
):
    path, newer = tmp_path / "a.session", tmp_path / "b.db"
    run_cases(path, {name: [exchange(body="old")] for name in "abc"})
    run_cases(newer, {name: [exchange(body="new")] for name in "bcd"})
    expected = bodies_by_case(path if step == "rename" else newer)
    real, moves = getattr(os, step), iter(range(survives))

    def die(*paths):
        if next(moves, None) is None:
            raise SystemExit
        real(*paths)

    with monkeypatch.context() as patched, pytest.raises(SystemExit):
        patched.setattr(os, step, die)
        convert(newer, path, force=True)
    assert bodies_by_case(path) == expected
    run_cases(path, {"e": []}, has=[*expected, "e"])
    assert bodies_by_case(path) == expected | {"e": []}
    assert len(os.listdir(path)) == 7
