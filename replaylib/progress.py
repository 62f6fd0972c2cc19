"""Progress bars, displayed after ``DELAY_S`` seconds and only in interactive sessions."""

import os
import sys
from collections.abc import Iterable, Iterator
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tqdm import tqdm


DELAY_S = 1


def _is_in_jupyter() -> bool:
    """Return True under a Jupyter server, and False in a headless run, whose output is hashed."""
    return "JPY_SESSION_NAME" in os.environ and "ipykernel" in sys.modules


def _is_interactive() -> bool:
    return _is_in_jupyter() or (sys.stderr is not None and sys.stderr.isatty())


def create_progress_bar(
    title: str, *, total: int | None, items: Iterable[Any] | None = None
) -> tqdm:
    """Create a tqdm bar that is erased on close, and disabled in non-interactive sessions."""
    if _is_in_jupyter() and find_spec("ipywidgets"):
        from tqdm.notebook import tqdm
    else:
        from tqdm import tqdm

    # With miniters=0, any update may redraw the bar, even one that only changes its postfix.
    return tqdm(
        items, title, total, leave=False, delay=DELAY_S, miniters=0, disable=not _is_interactive()
    )


def track_progress[Item](
    items: Iterable[Item], title: str, *, total: int | None = None
) -> Iterator[Item]:
    """Yield ``items`` with a progress bar. Pass ``total`` if ``items`` has no length."""
    if _is_interactive():
        yield from create_progress_bar(title, total=total, items=items)
    else:
        yield from items
