"""Command-line entry point. Commands only delegate to the library, which they import lazily."""

import atexit
import gc
import os
import signal
import sys

# Importing these registers their commands.
from replaylib.cli import (  # noqa: F401
    catalogue,
    coastal,
    compare,
    forcing,
    forecasts,
    hindcast,
    incidents,
    scenes,
    studies,
    tracking,
)
from replaylib.cli.common import app
from replaylib.cli.error_formatting import replace_arguments_with_options
from replaylib.errors import InputError, StudyError


def _ensure_utf8() -> None:
    """Re-exec in UTF-8 mode under an ASCII locale, which cannot encode non-ASCII paths or °C."""
    if sys.getfilesystemencoding() == "ascii":
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]


def main() -> None:
    """Run the CLI. Exit with 0 on success, 1 if a check or study fails, and 2 on invalid input."""
    _ensure_utf8()
    # Imports and tables create few reference cycles, so run the garbage collector less often.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # If JupyterLab installed this package, reading a notebook would import it, which takes a
    # second. It validates URIs in JSON, which the notebook schema does not require.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Clean up as on Ctrl-C.
    try:
        app()
    except (InputError, StudyError, OSError) as error:
        print(f"error: {replace_arguments_with_options(str(error))}", file=sys.stderr)
        sys.exit(1 if isinstance(error, StudyError) else 2)
