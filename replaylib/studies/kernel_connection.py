"""The Jupyter kernel manager and client through which Papermill drives a study's kernel."""

import asyncio
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from queue import Empty
from typing import Any

import psutil
import zmq
import zmq.asyncio
from jupyter_client.asynchronous.client import AsyncKernelClient
from jupyter_client.channels import AsyncZMQSocketChannel
from jupyter_client.manager import AsyncKernelManager
from jupyter_core.utils import ensure_event_loop
from nbclient.exceptions import DeadKernelError

from replaylib.studies.context import RunContext
from replaylib.studies.launcher import KernelLauncher

# macOS limits a socket path to 103 bytes. This leaves room for the directory and file names.
_MAX_TEMP_PATH_BYTES = 70


class _ShellChannel(AsyncZMQSocketChannel):
    """Shell channel that can send, as widgets require, while it awaits a cell's reply."""

    def send(self, msg: dict[str, Any]) -> None:
        super().send(msg)
        # A send can consume the edge-triggered read event. Reading zmq.EVENTS re-arms it.
        self.socket.get(zmq.EVENTS)


class _StudyKernelClient(AsyncKernelClient):
    """Kernel client without the heartbeat channel and the fixed startup delays."""

    def start_channels(self, *args: Any, **kwargs: Any) -> None:
        super().start_channels(stdin=False, hb=False, control=False)

    async def is_alive(self) -> bool:
        return bool(self.parent.is_alive())  # type: ignore[union-attr]

    async def wait_for_ready(self, timeout: float | None = None) -> None:
        """Wait until the kernel has replied and the IOPub subscription is receiving messages."""
        self.kernel_info()
        while await self.is_alive():
            with suppress(Empty):
                await self.get_shell_msg(timeout=1)
                self.kernel_info()  # Each request triggers a status message on IOPub.
                await self.get_iopub_msg(timeout=0.05)
                return
        raise DeadKernelError("the kernel died during startup")


class AttachedKernelManager(AsyncKernelManager):
    """Manager of an already running kernel, which Papermill must neither start nor stop."""

    pid: int
    kill_process: Callable[[], int | None]  # Returns the exit code, if known.

    @property
    def has_kernel(self) -> bool:
        return True

    def is_alive(self) -> bool:  # type: ignore[override]
        with suppress(psutil.NoSuchProcess):
            return bool(psutil.Process(self.pid).status() != psutil.STATUS_ZOMBIE)
        return False

    def cleanup_resources(self, *args: Any, **kwargs: Any) -> None:  # type: ignore[override]
        """Do nothing: ``start_kernel`` releases the resources."""

    def client(self, **kwargs: Any) -> Any:
        client = _StudyKernelClient(
            parent=self, context=self.context, shell_channel_class=_ShellChannel
        )
        client.load_connection_info(self.get_connection_info())
        return client


@contextmanager
def start_kernel(
    launcher: KernelLauncher, run_context: RunContext
) -> Iterator[AttachedKernelManager]:
    """Start a kernel for one study. On exit, kill it and its children and delete its files."""
    with ExitStack() as stack:
        directory = Path(stack.enter_context(_create_socket_directory()))
        # On exit, this cancels the tasks of Papermill's event loop in this thread, and closes it.
        stack.enter_context(asyncio.Runner(loop_factory=ensure_event_loop))
        zmq_context = zmq.asyncio.Context()
        stack.callback(zmq_context.destroy, linger=0)
        zmq_context.reconnect_ivl = 2  # Retry interval in ms, until the kernel listens.
        zmq_context.rcvhwm = 0  # No high-water mark, which would drop outputs once reached.
        kernel = AttachedKernelManager(
            context=zmq_context, connection_file=str(directory / "kernel.json")
        )
        if sys.platform != "win32" and zmq.has("ipc"):
            kernel.ip = str(directory / "ipc")
            kernel.transport = "ipc"
        kernel.write_connection_file()
        stack.callback(kernel.cleanup_connection_file)
        kernel.pid = launcher.start_kernel(kernel.connection_file, run_context)
        kernel.kill_process = partial(launcher.stop_kernel, kernel.pid)
        stack.callback(kernel.kill_process)
        yield kernel


def _create_socket_directory() -> tempfile.TemporaryDirectory[str]:
    """Create a directory private to this user, with a path short enough for a Unix socket."""
    parent = tempfile.gettempdir()
    if sys.platform != "win32" and len(parent.encode()) > _MAX_TEMP_PATH_BYTES:
        parent = "/tmp"
    return tempfile.TemporaryDirectory(prefix="replaylib-", dir=parent, ignore_cleanup_errors=True)
