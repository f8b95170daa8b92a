from contextlib import ExitStack

import pytest

from mcpeak_recorder.store.reader import open_recording
from tests.recorder.matching.replay import Replay
from tests.support.recordings import record


@pytest.fixture
def replay_of(tmp_path):
    with ExitStack() as stack:

        def replay(*exchanges, replay_env=None, replay_settings=None, **options):
            path = record(tmp_path / f"{len(list(tmp_path.iterdir()))}.db", *exchanges, **options)
            recording = stack.enter_context(open_recording(path))
            return Replay(recording, replay_env, replay_settings or {})

        yield replay
