import io
import time

import pytest

from replaylib import progress


class FakeStream(io.StringIO):
    def __init__(self, *, is_terminal):
        super().__init__()
        self.isatty = lambda: is_terminal


@pytest.mark.parametrize(
    ("is_terminal", "delay_s", "is_shown"),
    [(True, 0.1, True), (True, 60, False), (False, 0, False)],
)
def test_progress_bar_requires_terminal_and_delay(monkeypatch, is_terminal, delay_s, is_shown):
    stream = FakeStream(is_terminal=is_terminal)
    monkeypatch.delenv("JPY_SESSION_NAME", raising=False)
    monkeypatch.setattr("sys.stderr", stream)
    monkeypatch.setattr(progress, "DELAY_S", delay_s)
    yielded = []
    for site in progress.track_progress(iter("abc"), "Sites", total=3):
        yielded.append(site)
        time.sleep(0.15)
    assert yielded == ["a", "b", "c"]
    if is_shown:
        assert "Sites" in stream.getvalue()
        assert "2/3" in stream.getvalue()
    else:
        assert stream.getvalue() == ""
