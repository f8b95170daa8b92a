"""Records and replays hostile bodies. `test_limits.py` runs it under a cap on memory and time."""

import sys

from mcpeak_recorder.matching import Matcher
from mcpeak_recorder.settings import Settings
from mcpeak_recorder.store.reader import open_recording
from tests.support.recordings import exchange, new_redactor, record, request

SIZE = 400_000
OPENINGS = [
    *("?key=", "<token><![CDATA[", '"password":[', "-eyJaaaaaaaa", "://a:", " token=", "%25"),
    *("password: ", "&code=", "\\", "-----BEGIN PRIVATE KEY-----", "http://"),
]


def repeated(unit):
    return unit * (SIZE // len(unit))


def nested_parts(depth):
    head = "--b{0}_\r\nContent-Type: multipart/mixed; boundary=b{1}_\r\n\r\n"
    return "".join(head.format(level, level + 1) for level in range(depth)) + "x" * 10 * SIZE


def deep():
    yield "application/json", repeated('{"a":') + "0" + "}" * (SIZE // 5)
    yield "application/json", repeated("[") + repeated("]")
    yield "text/xml", repeated("<a>") + "</a>" * (SIZE // 3)
    yield "multipart/mixed; boundary=b0_", nested_parts(2000)


def multiplying():
    """A long name, or namespace, above many short fields."""
    long = repeated("n")
    yield "application/json", f'{{"{long}": [{repeated("0,")}0]}}'
    yield "text/xml", f"<{long}>{repeated('<a/>')}</{long}>"
    yield "text/xml", f'<r xmlns="{long}">{repeated("<a/>")}</r>'
    yield "text/xml", f'<!DOCTYPE r [<!ATTLIST a b CDATA "{long}">]><r>{repeated("<a/>")}</r>'


def repetitive():
    yield "text/plain", "x" * 25 * SIZE
    for opening in OPENINGS:
        yield "text/plain", repeated(opening)[: SIZE // 2]


def main(path, kind):
    for content_type, body in globals()[kind]():
        sent = request("/", body, [("Content-Type", content_type)])
        record(path, exchange(sent, body + ' \n{"password":"pear"}'), force=True)
        with open_recording(path) as recording:
            answer = Matcher(recording, new_redactor(), Settings()).match(sent).response
        assert b"pear" not in answer.body
        print("replayed")


if __name__ == "__main__":
    main(*sys.argv[1:])
