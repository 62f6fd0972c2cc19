"""Paths and URLs of scenes: redaction, normalization and access through fsspec."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote, urljoin

from replaylib.errors import InputError
from replaylib.extras import require_extra


def is_url(file: str) -> bool:
    return "://" in file


def redact_url(file: str) -> str:
    """Strip the query and credentials, which may be secret, from ``file`` if it is a URL."""
    return re.sub(r"(?<=://)[^/]*@", "", file.partition("?")[0]) if is_url(file) else file


def normalize_path(file: str) -> PurePosixPath:
    if is_url(file):
        return PurePosixPath(redact_url(file))
    return PurePosixPath(Path(os.path.normpath(Path(file).absolute())).as_posix())


def resolve_href(href: str, base: str) -> str:
    """Resolve the URI reference ``href`` against ``base``. A URL never resolves to a local file."""
    href = href.removeprefix("file://")
    if is_url(href.partition("?")[0]):
        return href
    if is_url(base):
        scheme, _, remainder = base.partition("://")
        return scheme + urljoin(f"http://{remainder}", href).removeprefix("http")
    path = Path(base).parent / href
    return os.path.normpath(path if path.exists() else Path(base).parent / unquote(href))


@contextmanager
def open_file_system(location: str, action: str) -> Iterator[tuple[Any, str]]:
    """Yield the file system of ``location`` and the path in it. Errors omit any secret."""
    # GDAL's variable for public buckets also applies to listings and items.
    is_public = os.environ.get("AWS_NO_SIGN_REQUEST", "").upper() in {"YES", "TRUE", "ON", "1"}
    options = {"anon": True} if is_public and location.startswith("s3://") else {}
    with require_extra("scenes"):
        import fsspec
    try:
        yield fsspec.url_to_fs(location, **options)
    except Exception as error:  # Exception types vary by file system.
        cause = error if isinstance(error, ImportError) else type(error).__name__
        raise InputError(f"{redact_url(location)}: cannot be {action}: {cause}") from None
