"""Parsing of text cells as numbers and labels. The number format is inferred per column."""

import itertools
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow.compute
from numpy.typing import ArrayLike

from replaylib.inputs.names import normalize_label

_NA_TOKENS = [
    "",
    "na",
    "n/a",
    "#n/a",
    "nan",
    "null",
    "-",
    "--",
    "–",
    "—",
    "?",
    "nat",
    "<na>",
    "\\n",
]
_MAX_NA_TOKEN_LENGTH = max(map(len, _NA_TOKENS))
_NA_TOKEN_CASE_VARIANTS = {
    "".join(letters)
    for word in _NA_TOKENS
    for letters in itertools.product(*zip(word, word.upper(), strict=True))
}
# Spellings that no program writes for a missing string, but that name places, such as Nan.
_NA_TOKENS_IN_NAMES = _NA_TOKEN_CASE_VARIANTS - {"Nan", "NAN", "Nat", "NAT", "Na"}


class CellError(Exception):
    """An invalid cell's ``index`` and ``cause``. ``Table`` adds the file name and line number."""

    def __init__(self, index: int, cause: str) -> None:
        self.index = index
        self.cause = cause


class NotANumberError(CellError):
    """A cell of a numeric column that cannot be parsed as a number."""


def reject_cells(is_invalid: ArrayLike, rows: Sequence[int], cause: str) -> None:
    """Raise ``CellError`` with ``cause`` for the first of ``rows`` where ``is_invalid`` is true."""
    if np.any(is_invalid):
        raise CellError(rows[np.argmax(is_invalid)], cause)


def drop_missing_cells(
    text: pd.Series, missing_codes: Sequence[str] = (), *, is_name: bool = False
) -> pd.Series:
    """Drop the cells of ``text`` that are standard NA tokens or in ``missing_codes``."""
    if not missing_codes and len(text) and text.str.len().min() > _MAX_NA_TOKEN_LENGTH:
        return text
    na_tokens = _NA_TOKENS_IN_NAMES if is_name else _NA_TOKEN_CASE_VARIANTS
    is_empty = text.isin([*na_tokens, *missing_codes])
    return text[~is_empty] if is_empty.any() else text


# Numbers

_SAMPLE_SIZE = 1000
_MIN_CELLS_FOR_THREADS = 100_000
_NUMBER = r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?"  # -1234.5e3
_NUMBER_IN_ANY_LOCALE = r"[-+−]?(\d{1,3}([,. ]\d{3})+|\d*)[.,]?\d*([eE][-+]?\d+)?"
_GROUPED_BY_SPACES = r"[-+]?\d{1,3}([ '’]\d{3})+([.,]\d*)?"  # 1 234,5 or 1'234.5
_GROUPED_BY_COMMAS = r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?"  # 1,234.5
_GROUPED_BY_POINTS = r"[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?"  # 1.234,5


def compute_range(values: np.ndarray) -> tuple[float, float]:
    """Return the minimum and maximum of ``values`` without NaN; (inf, -inf) if there are none."""
    return np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)


def is_mostly_numeric(text: pd.Series) -> bool:
    """Return whether more than half of the sampled cells of ``text`` look numeric."""
    sample = text.iloc[:: max(1, len(text) // _SAMPLE_SIZE)]
    return bool(sample.str.fullmatch(_NUMBER_IN_ANY_LOCALE).sum() > len(sample) / 2)


def parse_numbers(text: pd.Series, *, separator: str) -> np.ndarray:
    """Parse ``text`` with a decimal point or comma and optional thousands separators.

    ``separator`` is the file's delimiter. A semicolon suggests a decimal comma.

    Raises:
        CellError: if a cell is not a number, or its comma is ambiguous.

    Example:
        >>> parse_numbers(pd.Series(["1.234,5", "−2"]), separator=";").tolist()
        [1234.5, -2.0]
    """
    values = try_parse_floats(text)
    if values is not None:
        return values
    # A leading apostrophe is how a spreadsheet marks a cell as text.
    text = text.str.normalize("NFKC").str.replace("−", "-").str.removeprefix("'")
    is_space_grouped = text.str.fullmatch(_GROUPED_BY_SPACES)
    text = text.mask(is_space_grouped, text.str.replace("[ '’]", "", regex=True))
    if text.str.contains(",", regex=False).any():
        text = _normalize_commas(text, separator)
    is_invalid = ~text.str.fullmatch(_NUMBER)
    if is_invalid.any():
        raise NotANumberError(is_invalid.idxmax(), "is not a number")
    return _cast_to_floats(text.str.removeprefix("+"))


def try_parse_floats(text: pd.Series) -> np.ndarray | None:
    """Parse ``text`` if every cell has the form 1234.5; otherwise return ``None``."""
    with suppress(ValueError):
        _cast_to_floats(text.head(100))  # Arrow is slow to reject a long column.
        values = _cast_to_floats(text)
        if np.isfinite(values).all():  # Arrow also parses "inf" as a number.
            return values
    return None


def _cast_to_floats(text: pd.Series) -> np.ndarray:
    """Cast ``text`` with Arrow, which is vectorized, whereas pandas converts cell by cell."""
    cells = pyarrow.array(text)
    if len(cells) < _MIN_CELLS_FOR_THREADS:
        return np.asarray(cells.cast(pyarrow.float64()))
    halves = [cells[: len(cells) // 2], cells[len(cells) // 2 :]]
    with ThreadPoolExecutor(len(halves)) as executor:
        return np.concatenate(list(executor.map(lambda half: half.cast(pyarrow.float64()), halves)))


def _normalize_commas(text: pd.Series, separator: str) -> pd.Series:
    """Infer whether commas are decimal or thousands separators, and rewrite ``text`` to match."""
    has_comma = text.str.contains(",", regex=False)
    has_point = text.str.contains(".", regex=False)
    comma_may_group = text.str.fullmatch(_GROUPED_BY_COMMAS)
    point_may_group = text.str.fullmatch(_GROUPED_BY_POINTS)
    some_comma_is_decimal = (has_comma & ~comma_may_group).any()
    some_point_is_decimal = (has_point & ~point_may_group).any()

    if some_comma_is_decimal and some_point_is_decimal:
        reject_cells(
            has_comma & comma_may_group, text.index, "is ambiguous: the column mixes decimal marks"
        )
        return text.str.replace(",", ".")
    if some_comma_is_decimal or (separator == ";" and not has_point.any()):
        return text.str.replace(".", "").str.replace(",", ".")
    if not has_point.any() and (text.str.count(",") <= 1).all():
        cause = "is ambiguous: the comma may mark decimals or thousands; use a decimal point"
        reject_cells(has_comma, text.index, cause)
    return text.str.replace(",", "")


# Labels

MISSING_LABEL_CODE = -1  # pandas' code for an empty cell in a categorical column.


def encode_numeric_labels(values: pd.Series) -> pd.Categorical:
    """Encode numeric identifiers, such as station ids, as categories in ascending order."""
    codes, distinct = pd.factorize(values, sort=True)
    names = [_format_label(value) for value in distinct.tolist()]
    return pd.Categorical.from_codes(codes, names, validate=False)


def encode_text_labels(values: pd.Series) -> pd.Categorical:
    """Encode ``values`` as categories in natural order, each named by its first spelling.

    >>> encode_text_labels(pd.Series(["Site 10", "site 9", "SITE  10"])).categories.tolist()
    ['site 9', 'Site 10']
    """
    codes, distinct = pd.factorize(values)
    spellings = [_format_label(value) for value in distinct.tolist()]
    keys = [normalize_label(spelling) for spelling in spellings]
    first_spelling: dict[str, str] = {}
    for key, spelling in zip(keys, spellings, strict=True):
        first_spelling.setdefault(key, spelling)
    sorted_keys = sorted(filter(None, first_spelling), key=natural_sort_key)
    # An empty cell's code, -1, selects the last entry, which no category matches.
    sorted_codes = pd.Index(sorted_keys, dtype=object).get_indexer([*keys, ""]).astype(np.int32)
    names = [first_spelling[key] for key in sorted_keys]
    return pd.Categorical.from_codes(sorted_codes[codes], names, validate=False)


def _format_label(value: object) -> str:
    """Format ``value`` as a label: 7.0 becomes "7", and whitespace is collapsed."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return " ".join(str(value).split())


def natural_sort_key(name: str) -> list[str | int]:
    """Return a sort key for ``name`` that orders "site 9" before "site 10"."""
    tokens = re.split(r"([0-9]{1,18})", name)  # Alternating text and digits, text first.
    return [int(token) if index % 2 else token for index, token in enumerate(tokens)]
