"""Which lines of a server's log are worth showing under a failure."""

import re

_COLOUR_OR_LINK = re.compile(r"\x1b\[[0-9;]*m|\x1b\]8;[^\x07\x1b]*(?:\x07|\x1b\\)")
_FRAME = " \t─│╭╮╰╯┌┐└┘━┃┏┓┗┛═║╔╗╚╝"
_FRAMED = re.compile(r"\s*[│╭╰┌└┃┏┗║╔╚]")
_PLACE_IN_SOURCE = re.compile(r":\d+ in \S")
# Uvicorn logs each of our own requests.
_ACCESS_LOG = re.compile(r':\d+ - "[A-Z]+ \S+ HTTP/[\d.]+" [234]\d\d')
# Rich sets a message off by the width of its time stamp.
_MARGIN = re.compile(r"^ {11,}")


def without_colours(log: str) -> str:
    return _COLOUR_OR_LINK.sub("", log)


def lines_that_matter(log: str) -> str:
    """Of what is drawn in a frame, as banners and tracebacks are, only the server's own places."""
    kept = []
    for line in without_colours(log).splitlines():
        if _FRAMED.match(line):
            if _PLACE_IN_SOURCE.search(line) and "site-packages" not in line:
                kept.append(f"  {line.strip(_FRAME)}")
        elif line.strip() and not _ACCESS_LOG.search(line):
            kept.append(_MARGIN.sub("  ", line.rstrip()))
    return "\n".join(kept)
