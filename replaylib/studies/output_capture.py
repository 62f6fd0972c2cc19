"""Deterministic capture of a kernel's output from Python, C libraries and subprocesses.

ipykernel forwards text on a timer and from a watcher thread, so a line can arrive after its cell
has ended. Here the process's stdout and stderr file descriptors are redirected to pipes, which are
drained before the kernel sends any other message, such as a figure or a cell's reply.
"""

import codecs
import io
import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import Any

from jupyter_client.session import Session

# Written to a pipe to detect that all preceding bytes have been read.
_SENTINEL = b"\0" + os.urandom(16)
_PIPE_BYTES = 2**20  # The default maximum on Linux.


class _CapturePipe:
    """Pipe that replaces a file descriptor and buffers the bytes written to it."""

    def __init__(self, descriptor: int) -> None:
        self._read_end, self._write_end = os.pipe()
        if sys.platform == "linux":
            import fcntl

            # Native code that holds the GIL blocks the reader thread, so enlarge the buffer.
            with suppress(OSError):
                fcntl.fcntl(self._write_end, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        os.dup2(self._write_end, descriptor)
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self._chunks: SimpleQueue[bytearray] = SimpleQueue()
        threading.Thread(target=self._read_chunks, daemon=True).start()

    def _read_chunks(self) -> None:
        received = bytearray()
        while True:
            search_start = max(0, len(received) - len(_SENTINEL))
            received += os.read(self._read_end, 2**16)
            if received.find(_SENTINEL, search_start) >= 0:
                *chunks, received = received.split(_SENTINEL)
                for chunk in chunks:
                    self._chunks.put(chunk)

    def drain_text(self) -> str:
        """Return the text written since the previous call."""
        os.write(self._write_end, _SENTINEL)
        return self._decoder.decode(self._chunks.get())


class _NotifyingStream(io.TextIOWrapper):
    """Unbuffered ``sys.stdout`` or ``sys.stderr`` that calls ``before_write`` on each write."""

    def __init__(self, descriptor: int, before_write: Callable[[], None]) -> None:
        file = io.FileIO(descriptor, "w", closefd=False)
        super().__init__(file, "utf-8", errors="backslashreplace", newline="", write_through=True)
        self._before_write = before_write

    def write(self, text: str) -> int:
        self._before_write()
        return super().write(text)


class CapturingSession(Session):
    """Jupyter session that flushes captured output before it sends a message."""

    _kernel: Any = None

    def capture_output(self, kernel: Any) -> None:
        """Redirect the output of this process and its children to the cells of ``kernel``."""
        self._pipes = {"stdout": _CapturePipe(1), "stderr": _CapturePipe(2)}
        self._last_stream_name = "stdout"
        self._kernel_pid = os.getpid()
        self._kernel = kernel
        sys.stdout = _NotifyingStream(1, lambda: self._switch_stream("stdout"))
        sys.stderr = _NotifyingStream(2, lambda: self._switch_stream("stderr"))

    def send(self, stream: Any, msg_or_type: Any, *args: Any, **kwargs: Any) -> Any:
        # These message types only delimit a cell. Its reply precedes its final status message.
        if self._kernel is not None and msg_or_type not in ("status", "execute_input"):
            self._flush_output()
        return super().send(stream, msg_or_type, *args, **kwargs)

    def _switch_stream(self, name: str) -> None:
        """Flush before a write to another stream ``name``, to preserve stdout/stderr order."""
        if name != self._last_stream_name:
            self._flush_output()
            self._last_stream_name = name

    def _flush_output(self) -> None:
        is_main_thread = threading.current_thread() is threading.main_thread()
        if not is_main_thread or os.getpid() != self._kernel_pid:
            return  # Output of other threads and forked children is flushed by the main thread.
        other_name = "stderr" if self._last_stream_name == "stdout" else "stdout"
        for name in (self._last_stream_name, other_name):
            text = self._pipes[name].drain_text()
            if text:
                content = {"name": name, "text": text}
                parent_message = self._kernel.get_parent("shell")
                super().send(self._kernel.iopub_socket, "stream", content, parent=parent_message)
