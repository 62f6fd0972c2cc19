"""Heights above the geoid and above the ellipsoid, which differ by up to about 100 m.

A column's vertical datum is read from its name or its unit. Many columns specify none.
"""

import re

from replaylib.errors import InputError, format_argument
from replaylib.inputs.column_specs import ColumnSpec
from replaylib.inputs.names import normalize_column_name
from replaylib.inputs.tables import Table

MAX_GEOID_HEIGHT_M = 150

_HEIGHT_NOUNS = ("height", "alt", "altitude", "elevation", "h")
_ELLIPSOID_TOKENS = ("ellipsoid", "ellipsoidal", "hae")
_GEOID_TOKENS = ("orthometric", "ortho", "msl", "amsl", "asl")
_SURFACES = ("ellipsoid", "geoid", "msl", "sea_level", "mean_sea_level")
_ABOVE_GEOID_PATTERN = re.compile(
    r"""
    (^|_)
    ( ortho(metric)? | geoid | [ah]?msl | m?asl | a_(m_)?s_l | sea_level | egm_?\d+ | navd_?88 )
    (_|$)
    """,
    re.VERBOSE,
)
_CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z])")  # As in altMSL.


def _build_height_aliases() -> list[str]:
    """Build the height column aliases. "geoid height" is excluded: it is the geoid undulation."""
    aliases = ["altitude", "height"]
    for token in (*_ELLIPSOID_TOKENS, *_GEOID_TOKENS):
        for noun in _HEIGHT_NOUNS:
            aliases += [f"{token}_{noun}", f"{noun}_{token}", f"{noun}{token}"]
    for surface in _SURFACES:
        aliases += [f"{noun}_above_{surface}" for noun in _HEIGHT_NOUNS]
    return aliases


HEIGHT = ColumnSpec("alt", tuple(_build_height_aliases()))


def is_above_geoid(table: Table, column: str) -> bool:
    """Return whether the header or unit of ``column`` says above the geoid or sea level."""
    header = table.get_header(column)
    label = _CAMEL_CASE_BOUNDARY.sub(" ", f"{header} {table.get_unit(column)}")
    return any(_ABOVE_GEOID_PATTERN.search(normalize_column_name(text)) for text in (label, header))


def validate_same_vertical_datum(
    columns: list[tuple[Table, str]], geoid_height: float | None
) -> None:
    """Raise ``InputError`` if only one of two ``columns`` is above the geoid, without an offset.

    A non-zero ``geoid_height`` is also rejected if neither column is, as it would have no effect.
    """
    first, second = (f"{table.name}, column {table.get_header(name)!r}" for table, name in columns)
    is_first_above, is_second_above = (is_above_geoid(*column) for column in columns)
    if geoid_height is None and is_first_above != is_second_above:
        geoid_column, other_column = (first, second) if is_first_above else (second, first)
        raise InputError(
            f"{geoid_column}: these heights are above the geoid (sea level), and those of "
            f"{other_column} are not labelled so. If those are above the ellipsoid, give the "
            "geoid's height above it at the site in metres, such as "
            f"{format_argument('geoid_height', 37.5)}; if they are above the geoid too, "
            f"{format_argument('geoid_height', 0)}. "
            f"Or ignore heights with {format_argument('dimensions', 2)}"
        )
    if geoid_height and not (is_first_above or is_second_above):
        raise InputError(
            f"{format_argument('geoid_height', geoid_height)} has nothing to convert: neither "
            f"{first} nor {second} is labelled as above the geoid. "
            "If one is, name it 'orthometric height'"
        )
