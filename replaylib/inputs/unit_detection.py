"""Detection of a column's quantity name and unit from the metadata of a table.

A unit may be declared in a unit row below the header, in brackets in the header, as a suffix of the
name, or in the preamble above the header.
"""

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from replaylib.inputs import units
from replaylib.inputs.names import normalize_column_name
from replaylib.inputs.raw_table import RawTable
from replaylib.inputs.time_utils import DAY

# R saves "Snow (in) at noon" as "Snow..in..at.noon".
_BRACKETS = re.compile(r"[\[(]([^\[\]()]*)[\])]|\.\.+(.+?)\.(?=\.|$)")
# Annotations in brackets and unit rows that are not units.
NON_UNIT_PATTERN = re.compile(
    r"""(
        mean | avg | average | max(imum)? | min(imum)? | sum | tot(al)? | smp | daily | hourly
      | obs(erved)? | measured | sim(ulated)? | estimated? | raw | corrected | gauge | units?
      | east(ing)? | north(ing)? | up | enu | ecef | utm | wgs\ ?84 | a?msl | a\.?s\.?l\.? | hae
      | ellipsoid(al)? | geoid | ortho(metric)? | egm\ ?\d+ | navd\ ?88 | above | sea\ level
      | px | pixels? | truth | 1.?(σ|sigma|sd)
      | (at\ )?(2|10|50|100)\ ?m | \d+\ ?h  # A mast's height, or a length of time.
      | \d+[sdn]  # The width and type of a column in an RDB file.
      | [-–\s]
    )*""",
    re.VERBOSE | re.IGNORECASE,
)
# Name suffixes that are units, but too ambiguous to convert.
_AMBIGUOUS_UNITS = {"mgd", "gpm", "bft", "beaufort"}
_DATA_SOURCE = re.compile(r"[A-Z][A-Z\d-]{2,}")  # As in "precip_mm (ERA5)".
_STATISTIC = re.compile(r"(?i)[ _.](mean|avg|average|max|min|tot|total|sum)$")
_INSTRUMENT_PRECISION = re.compile(
    r"(?i)[,;]? ?\b(to the nearest|resolution|accura|precis|error).*"
)
# After a space or the like; or at a capital or a point, as in "TempF" and "Temp.F".
_WORD_STARTS = re.compile(r"(?<![^\s_,/:])[^\s_,/:]|(?<=[a-z])[A-Z]|(?<=[a-zA-Z]\.)[a-zA-Z]")
_MAX_SUFFIX_WORDS = 5


class UnitRequirement(NamedTuple):
    """The target ``unit`` of a column, and whether the column is an amount of water."""

    unit: str
    is_water: bool = False

    def accepts_unit(self, text: str) -> bool:
        """Return whether ``text`` is a common unit that is convertible to the target unit.

        >>> speed, flow = UnitRequirement("m/s"), UnitRequirement("m3/s", is_water=True)
        >>> speed.accepts_unit("knots"), speed.accepts_unit("m"), flow.accepts_unit("mm/d")
        (True, False, True)
        """
        unit = units.parse_unit(text)
        if unit is None or not unit.is_common:
            return False
        step_s = DAY if self.is_water else None
        try:
            units.convert_units(np.ones(1), text, self.unit, step_s=step_s, area_km2=1)
        except units.UnitError:
            return False
        return True


def detect_unit(raw_table: RawTable, header: str, requirement: UnitRequirement) -> str:
    """Return the unit that ``raw_table`` declares for ``header``, or "" if it declares none.

    Text in brackets or in a unit row is returned even if it is not a recognized unit. In free text,
    only a unit that meets ``requirement`` counts.
    """
    unit_row_entry = raw_table.units.get(header, "").strip("[]()# ")
    if not NON_UNIT_PATTERN.fullmatch(unit_row_entry):
        return unit_row_entry
    bracketed = _extract_bracketed_units(header)
    _, name_unit = split_header(header, requirement)
    if bracketed and not (name_unit and all(map(_DATA_SOURCE.fullmatch, bracketed))):
        return next(filter(requirement.accepts_unit, bracketed), bracketed[-1])
    description_units = (
        split_description(text, requirement)[1] for text in iter_descriptions(raw_table, header)
    )
    preamble_units = (
        text for text in _iter_preamble_units(raw_table) if requirement.accepts_unit(text)
    )
    return name_unit or next(filter(None, itertools.chain(description_units, preamble_units)), "")


def split_description(text: str, requirement: UnitRequirement) -> tuple[str, str]:
    """Split the description ``text`` into a normalized quantity name and a unit.

    The unit is in brackets, in a separate clause, or after "in".

    >>> split_description("Discharge, cubic feet per second (Mean)", UnitRequirement("m3/s"))
    ('discharge', 'cubic feet per second')
    >>> split_description("tipping bucket, resolution 0.1 mm", UnitRequirement("mm"))
    ('tipping_bucket', '')
    """
    text = _INSTRUMENT_PRECISION.sub("", text)
    remainder = _BRACKETS.sub(" ", text).strip()
    for unit in filter(requirement.accepts_unit, _extract_bracketed_units(text)):
        return normalize_column_name(remainder), unit
    for delimiter in re.finditer(r"^|[,;] |\bin ", remainder):
        unit = remainder[delimiter.end() :].strip(". ")
        is_initials = unit.isupper() and len(unit) < 3 and delimiter[0] != "in "
        if not is_initials and requirement.accepts_unit(unit):
            return normalize_column_name(remainder[: delimiter.start()]), unit
    return normalize_column_name(remainder), ""


def split_header(text: str, requirement: UnitRequirement) -> tuple[str, str]:
    """Split the header ``text`` into a normalized name and a unit that meets ``requirement``.

    >>> (
    ...     split_header("flow_cfs_mean", UnitRequirement("m3/s")),
    ...     split_header("TempF", UnitRequirement("degC")),
    ... )
    (('flow_mean', 'cfs'), ('temp', 'F'))
    >>> split_header("Air.Temperature..degF..at.noon", UnitRequirement("degC"))
    ('air_temperature_at_noon', 'degF')
    """
    remainder = _BRACKETS.sub(" ", text).strip()
    for unit in filter(requirement.accepts_unit, _extract_bracketed_units(text)):
        return normalize_column_name(remainder), unit
    statistic = _STATISTIC.search(remainder)
    statistic_suffix = statistic[0] if statistic else ""
    remainder = remainder.removesuffix(statistic_suffix)
    starts = [word.start() for word in _WORD_STARTS.finditer(remainder)]
    for start in starts[-_MAX_SUFFIX_WORDS:]:
        name, suffix = remainder[:start], remainder[start:]
        is_height = re.match(r"[1-9]\d*\s?m(?![3³])", suffix) or re.search(r"(^|\s)[\d.]+\s$", name)
        if suffix.lower() in _AMBIGUOUS_UNITS or (
            not is_height and requirement.accepts_unit(suffix)
        ):
            return normalize_column_name(f"{name} {statistic_suffix}"), suffix
    return normalize_column_name(f"{remainder} {statistic_suffix}"), ""


def _extract_bracketed_units(text: str) -> list[str]:
    """Return the candidate units in the brackets of ``text``."""
    candidates = []
    for brackets in _BRACKETS.finditer(text):
        content = brackets[1] or brackets[2] or ""
        parts = [] if ": " in content else re.split(r"[,;] ", content)  # Not "(S/N: 123)".
        candidates += [part.strip() for part in parts if not NON_UNIT_PATTERN.fullmatch(part)]
    return candidates


def iter_descriptions(raw_table: RawTable, header: str) -> Iterator[str]:
    """Yield the remainder of each preamble line that starts with the column name ``header``.

    Examples are "T2M  Temperature at 2 Meters (C)" and, for the column 02_00060, the line "#  02
    00060  Discharge, cubic feet per second".
    """
    words = re.findall(r"[^\W_]+", header)
    names = [words]
    # One line may serve both min and max.
    if len(words) > 1 and NON_UNIT_PATTERN.fullmatch(words[-1]):
        names.append(words[:-1])
    for name, row in itertools.product(filter(None, names), raw_table.preamble):
        prefix = r"[\W_]*(\d+-\d+\s+)?" + r"[\W_]+".join(name)
        line = re.fullmatch(rf"{prefix}[\s:=-]+(.+)", " ".join(row).strip(), re.IGNORECASE)
        if line:
            yield line[2]


def _iter_preamble_units(raw_table: RawTable) -> Iterator[str]:
    """Yield the values after "Unit:" or a similar key in the preamble."""
    for row in raw_table.preamble:
        line = re.match(r"(?i)\W*(units?( of measure\w*)?|einheit)[\s:=]+(.+)", " ".join(row))
        if line:
            yield from re.split(r"[,;] | and ", line[3].strip())
