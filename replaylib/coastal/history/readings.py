"""Point-in-time lookup of station conditions at each scoring time."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from replaylib.coastal.history.days import LOCATION_COLUMNS, IncidentDays, RowLocations
from replaylib.coastal.scenario import NUMERIC_FIELDS
from replaylib.coastal.sweep import read_numeric_fields
from replaylib.errors import InputError
from replaylib.inputs import time_utils
from replaylib.inputs.column_specs import ColumnSpec
from replaylib.inputs.reading import format_reading_hint
from replaylib.inputs.schema import TableSchema, read_column
from replaylib.inputs.tables import Table
from replaylib.inputs.times import TIME_HEADERS, find_times

RAIN_FIELD = "rainfall_72h_mm"
INPUT_FIELDS = tuple(field for field in NUMERIC_FIELDS if field not in {"lat", "lon"})
_STEP_RAIN = ColumnSpec(
    "precip_mm",
    ("rain_mm", "rainfall_mm", "precipitation", "rainfall", "rain"),
    "number",
    unit="mm",
    bounds=NUMERIC_FIELDS[RAIN_FIELD].bounds,
)
CONDITION_SCHEMA = TableSchema(
    "the conditions",
    [*TIME_HEADERS, *LOCATION_COLUMNS, *INPUT_FIELDS, _STEP_RAIN],
    allow_empty=False,
)
_STATION_STRIDE_S = 2**40  # Exceeds any record's duration, so (station, time) sorts as one key.
_MAX_CIVIL_LEAD_S = 3 * time_utils.HOUR  # Civil minus solar time, except at the date line.


class _StationSeries(NamedTuple):
    """Values of one input, sorted by station and then by time.

    Attributes:
        station: Station index of each value.
        available_at: Local time of first availability, plus ``station * _STATION_STRIDE_S``.
        offset: UTC offset in seconds; NaN for a daily value, or if unspecified.
        is_day: Whether the value has no time of day.
        value: The values.
    """

    station: np.ndarray
    available_at: np.ndarray
    offset: np.ndarray
    is_day: np.ndarray
    value: np.ndarray

    def select_rows(self, rows: np.ndarray) -> _StationSeries:
        return _StationSeries(*(column[rows] for column in self))

    def find_newest_rows(self, query_times: np.ndarray) -> np.ndarray:
        """Return the row of the newest value at each of ``query_times``; -1 before the first."""
        return self.available_at.searchsorted(query_times, side="right") - 1


class StationTable:
    """A conditions table, grouped by station (a distinct site or position).

    Attributes:
        location: Name and position of each station.
        series: The series of each input that has at least one value.
    """

    def __init__(self, table: Table, *, morning_s: int) -> None:
        times, location = find_times(table), RowLocations.from_table(table)
        self.name = table.name
        table.reject_rows(np.isnat(times.utc), times.columns[0], "is empty")
        station = _get_station_indices(location)
        table.reject_rows(station < 0, times.columns[0], "is in a row without a site or position")
        self.location = location.select_rows(np.unique(station, return_index=True)[1])

        values = {
            name: column
            for name, column in read_numeric_fields(table).items()
            if name in INPUT_FIELDS
        }
        has_step_rain = RAIN_FIELD not in values and _STEP_RAIN in table
        if has_step_rain:
            values[RAIN_FIELD] = read_column(table, _STEP_RAIN)
        if not values:
            raise InputError(
                f"{table.name}: no column is an input of the rules, such as {RAIN_FIELD} or "
                f"sea_surface_temp_c; found {', '.join(table.headers[:30])}. Name yours, as in "
                f"{format_reading_hint(columns={'precip_mm': 'NAME'})}"
            )
        is_duplicate = table.find_duplicate_rows(
            {"place": station, "time": times.utc}, values.values()
        )

        local_s = time_utils.to_epoch_seconds(times.local_time)
        is_text = table.get_raw_series(times.columns[0]).dtype.kind != "M"
        has_no_time = times.is_date_only & is_text
        self.series: dict[str, _StationSeries] = {}
        for field, value in values.items():
            has_value = ~np.isnan(value) & ~is_duplicate
            is_day = has_no_time | _is_daily_midnight(local_s, station, has_value)
            # A daily value may cover the whole day, so it is available from the next morning.
            available_at = (
                station * _STATION_STRIDE_S + local_s + (time_utils.DAY + morning_s) * is_day
            )
            series = _StationSeries(
                station, available_at, np.where(is_day, np.nan, times.offset), is_day, value
            )
            rows = np.flatnonzero(has_value)
            series = series.select_rows(rows[np.argsort(available_at[rows], kind="stable")])
            if field == RAIN_FIELD and has_step_rain:
                series = _compute_72h_totals(series)
            if len(series.value):
                self.series[field] = series

    @property
    def inputs_by_day(self) -> list[str]:
        """The inputs that have values without a time of day."""
        return [field for field, series in self.series.items() if series.is_day.any()]

    def fill_positions(self, location: RowLocations, radius_km: float) -> RowLocations:
        """Fill missing positions in ``location`` from the station with the same site name."""
        station = self.match_stations(location, np.arange(len(self.location.lat)), radius_km)
        lat, lon = (
            np.append(coordinates, np.nan)[station]
            for coordinates in (self.location.lat, self.location.lon)
        )
        is_missing = np.isnan(location.lat)
        return location._replace(
            lat=np.where(is_missing, lat, location.lat), lon=np.where(is_missing, lon, location.lon)
        )

    def has_station_name(self, location: RowLocations) -> np.ndarray:
        """Return, per incident in ``location``, whether its site name is a station."""
        if self.location.site is None or location.site is None:
            return np.zeros(len(location.lat), bool)
        return location.site.isin(self.location.site.categories)

    def match_stations(
        self, location: RowLocations, candidates: np.ndarray, radius_km: float
    ) -> np.ndarray:
        """Match each incident to one of ``candidates`` by name, else by distance; -1 if none."""
        stations = self.location.select_rows(candidates)
        by_name = self.has_station_name(location).any()
        by_position = self.location.has_positions and location.has_positions
        if not by_name and not by_position:
            if len(self.location.lat) > 1:
                raise InputError(
                    f"{self.name} has several locations, and no incident can be matched to one; "
                    "add lat and lon columns, or a site column with the same names, to both tables"
                )
            return np.zeros(len(location.lat), int)
        station_indices = np.full(len(location.lat), -1)
        if stations.site is not None and location.site is not None:
            station_indices = pd.Index(stations.site.astype(str)).get_indexer(
                location.site.astype(str)
            )
        if by_position:
            unmatched_rows = np.flatnonzero((station_indices < 0) & ~np.isnan(location.lat))
            tree = KDTree(np.nan_to_num(stations.points_km))  # NaN maps to the Earth's centre.
            station_indices[unmatched_rows] = tree.query(
                location.points_km[unmatched_rows], distance_upper_bound=radius_km
            )[1]
        return np.append(candidates, -1)[station_indices]

    def get_latest_readings(
        self, incidents: IncidentDays, radius_km: float, max_age_h: Mapping[str, float]
    ) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
        """Look up each input's newest value, from the nearest station that has that input.

        Returns:
            By input, the values on each of ``incidents.candidate_days``, NaN if absent or expired;
            and their ages in hours.
        """
        local_s = time_utils.DAY * incidents.candidate_days + incidents.scoring_time_s[:, None]
        values, ages_h = {}, {}
        for field, series in self.series.items():
            station = self.match_stations(incidents.location, np.unique(series.station), radius_km)
            query_times = station[:, None] * _STATION_STRIDE_S + local_s
            query_times += self._compute_offset_difference(
                incidents, series, station, query_times[:, 0]
            )[:, None]
            newest = series.find_newest_rows(query_times)
            age_h = (query_times - series.available_at[newest]) / time_utils.HOUR
            is_valid = (age_h >= 0) & (age_h < max_age_h[field]) & (station[:, None] >= 0)
            values[field], ages_h[field] = np.where(is_valid, series.value[newest], np.nan), age_h
        return values, ages_h

    def _compute_offset_difference(
        self,
        incidents: IncidentDays,
        series: _StationSeries,
        station: np.ndarray,
        query_time: np.ndarray,
    ) -> np.ndarray:
        """Compute station minus incident UTC offset, in seconds; a lower bound if ambiguous."""
        adjacent_rows = (series.find_newest_rows(query_time)[:, None] + [0, 1]).clip(
            0, len(series.value) - 1
        )
        is_same_station = series.station[adjacent_rows] == station[:, None]
        offset = np.fmin.reduce(
            np.where(is_same_station, series.offset[adjacent_rows], np.nan), axis=1
        )
        has_hours = (is_same_station & ~series.is_day[adjacent_rows]).any(axis=1)
        if (incidents.is_in_utc & has_hours & np.isnan(offset)).any():
            raise self._build_timezone_error(
                "its timestamps have no time zone, and the incidents are in UTC"
            )
        shift = offset - incidents.offset
        uses_solar_time = (offset == 0) & np.isnan(incidents.offset)
        if (uses_solar_time & np.isnan(incidents.location.lon)).any():
            raise self._build_timezone_error(
                "it is in UTC, and the incidents have no time zone or lon"
            )
        # In solar time, an incident may be earlier than its civil timestamp.
        safety_shift_s = (incidents.margin_s - _MAX_CIVIL_LEAD_S).clip(max=0)
        shift = np.where(uses_solar_time, safety_shift_s - incidents.location.solar_offset, shift)
        return np.nan_to_num(shift).astype(np.int64)

    def _build_timezone_error(self, cause: str) -> InputError:
        return InputError(
            f"{self.name}: {cause}, so a reading from after an incident could be treated as an "
            f"earlier one; pass {format_reading_hint(timezone='Australia/Sydney')} or the like, or "
            f"{format_reading_hint(timezone='UTC')}"
        )


def _get_station_indices(location: RowLocations) -> np.ndarray:
    """Index the distinct sites in ``location``, or else its positions; -1 for a row without."""
    if location.site is not None:
        return location.site.remove_unused_categories().codes.astype(np.int64)
    if location.has_positions:
        return pd.factorize(location.lat + 1j * location.lon, sort=True)[0]
    return np.zeros(len(location.lat), np.int64)


def _is_daily_midnight(
    local_s: np.ndarray, station: np.ndarray, has_value: np.ndarray
) -> np.ndarray:
    """Detect dates stored as midnight, as spreadsheets do; in sub-daily data it is a time."""
    is_midnight = local_s % time_utils.DAY == 0
    midnight_counts = np.bincount(station, has_value & is_midnight)
    other_counts = np.bincount(station, has_value & ~is_midnight)
    return is_midnight & (midnight_counts > 2 * other_counts)[station]


def _compute_72h_totals(rain: _StationSeries) -> _StationSeries:
    """Sum daily or sub-daily ``rain`` over 72 hours, dropping windows with a missing step."""
    spacing = pd.Series(rain.available_at).groupby(rain.station).diff()
    median_step_s = (
        spacing.groupby(rain.station).transform("median").fillna(time_utils.DAY).to_numpy()
    )
    steps_per_day = np.rint(time_utils.DAY / median_step_s.clip(1, time_utils.DAY)).astype(np.int64)
    # Allow half a step of tolerance, because gauge readings are not exactly periodic.
    window_starts = (
        rain.find_newest_rows(
            rain.available_at - 3 * time_utils.DAY + time_utils.DAY // steps_per_day // 2
        )
        + 1
    )
    cumulative = np.append(0, rain.value.cumsum())
    totals = rain._replace(value=(cumulative[1:] - cumulative[window_starts]).round(6))
    return totals.select_rows(
        np.arange(len(window_starts)) - window_starts + 1 == 3 * steps_per_day
    )
