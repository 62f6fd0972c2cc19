"""Matching of canonical column names to the headers of a table."""

import re
from collections.abc import Sequence
from functools import lru_cache

from replaylib.inputs.names import normalize_column_name

_FINAL_BRACKETS = re.compile(r"[\[(]([^\[(]*)[\])]\s*$")


def extract_bracketed_unit(header: str) -> str:
    """Return the text in the brackets at the end of ``header``, or "" if there are none.

    >>> extract_bracketed_unit("Rain (mm)"), extract_bracketed_unit("Rain")
    ('mm', '')
    """
    brackets = _FINAL_BRACKETS.search(header)
    return brackets.group(1) if brackets else ""


@lru_cache(maxsize=65_536)
def get_header_keys(header: str) -> frozenset[str]:
    """Return the normalized names of ``header``, with and without a bracketed unit.

    >>> sorted(get_header_keys("Rain (mm)"))
    ['rain', 'rain_mm']
    """
    return frozenset(map(normalize_column_name, [header, _FINAL_BRACKETS.sub("", header)]))


class LiteralHeader(str):
    """A header as it appears in the table. Unlike a canonical name, it is never remapped."""


def match_headers(name: str, headers: Sequence[str]) -> list[str]:
    """Return the best ``headers`` for ``name``: exact, else normalized, else without a unit.

    >>> match_headers("rain", ["Rain (mm)", "Snow"]), match_headers("rain", ["Rain (mm)", "RAIN"])
    (['Rain (mm)'], ['RAIN'])
    """
    if isinstance(name, LiteralHeader) or name in headers:
        return [LiteralHeader(name)] * headers.count(name)
    key = normalize_column_name(name)
    matches = [header for header in headers if key in get_header_keys(header)]
    return [header for header in matches if normalize_column_name(header) == key] or matches
