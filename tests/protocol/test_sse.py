from itertools import pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from mcpeak.protocol.sse import EventReader, events_in


def test_reads_fields_as_the_standard_says():
    stream = (
        b"\xef\xbb\xbfdata:  a\n: comment\ndata\ndata:b\nid: 4\nretry: 250\nretry: soon\n\n"
        b"event: other\ndata: c\n\n"
        b"id: 5\ndata: cut short"
    )
    reader = EventReader()
    assert list(reader.messages([stream])) == [b" a\n\nb"]
    assert (reader.last_id, reader.retry_seconds) == (b"4", 0.25)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(
    st.lists(
        st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\r\n")), min_size=1)
    ),
    st.sampled_from(["\n", "\r", "\r\n"]),
    st.lists(st.integers(0, 200)),
)
def test_line_ends_and_chunk_borders_change_nothing(events, ending, cuts):
    text = "".join("".join(f"data: {line}{ending}" for line in lines) + ending for lines in events)
    stream = text.encode()
    chunks = [stream[start:end] for start, end in pairwise([0, *sorted(cuts), None])]
    assert list(EventReader().messages(chunks)) == ["\n".join(lines).encode() for lines in events]


def test_a_stored_stream_keeps_its_comments_and_its_unfinished_end():
    assert list(events_in("\n: hi\r\nevent: a\rdata: 1\ndata: 서울\n\n\ndata: cut")) == [
        {"comment": "hi", "event": "a", "data": "1\n서울"},
        {"data": "cut"},
    ]
