"""Cache responses on disk, one file per request, so that an interrupted download can resume."""

import gzip
import hashlib
import json
import tempfile
import zlib
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

from replaylib.atomic_write import write_atomically
from replaylib.errors import InputError, format_argument
from replaylib.extensions.open_meteo.client import RequestError
from replaylib.extensions.open_meteo.response import ArchiveResponse, parse_response

_FINAL_AFTER = timedelta(days=100)  # ERA5's first values may be revised for three months.
_PROVISIONAL_TTL = timedelta(days=1)
_CORRUPT_ENTRY_ERRORS = (
    OSError,
    EOFError,
    zlib.error,
    ValueError,
    KeyError,
    TypeError,
    RequestError,
)


class ResponseCache:
    """A directory of gzipped responses. The gzip checksum detects corruption."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        try:
            directory.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=directory).close()
        except OSError as error:
            raise InputError(
                f"{directory}: cache directory is not writable ({error.strerror}); "
                f"pass another directory, as in {format_argument('cache', 'cache')}"
            ) from None

    def get(self, key: str, first_day: date, last_day: date) -> ArchiveResponse | None:
        """Return the response for ``key``, or None if it is absent, corrupt or stale."""
        try:
            entry = json.loads(gzip.decompress(self._get_entry_path(key).read_bytes()))
            response = parse_response(str(entry["answer"]).encode(), first_day, last_day)
            is_current = _is_current(response, last_day, datetime.fromisoformat(entry["fetched"]))
        except _CORRUPT_ENTRY_ERRORS:
            return None
        return response if is_current and entry.get("request") == key else None

    def put(self, key: str, response: ArchiveResponse) -> None:
        entry = {
            "request": key,
            "fetched": _get_utc_now().isoformat(),
            "answer": response.body.decode(),
        }
        write_atomically(
            self._get_entry_path(key),
            gzip.compress(json.dumps(entry).encode(), compresslevel=5),
        )

    def _get_entry_path(self, key: str) -> Path:
        return self.directory / f"{hashlib.sha256(key.encode()).hexdigest()}.json.gz"


def _is_current(response: ArchiveResponse, last_day: date, fetch_time: datetime) -> bool:
    """Return whether the cached ``response`` is still valid.

    Trailing nulls are hours that may have been published since. Other gaps may be filled later.
    """
    is_null = response.hours.isna().to_numpy()
    if is_null[-1].any():
        return False
    is_final = fetch_time.date() - last_day > _FINAL_AFTER and not is_null.any()
    return is_final or _get_utc_now() - fetch_time < _PROVISIONAL_TTL


def _get_utc_now() -> datetime:
    return datetime.now(UTC)
