"""Verification of warnings with polygons against a catalogue with coordinates."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from replaylib.errors import InputError, format_argument, format_suggestion
from replaylib.forecasts.forecast_set import DEFAULT_SITE
from replaylib.hindcast.catalogue import Catalogue
from replaylib.hindcast.catalogue_file import CatalogueSource
from replaylib.hindcast.forcing.series import infer_utc_offset
from replaylib.hindcast.issued.read import read_issued_forecasts
from replaylib.hindcast.plan import apply_period, describe_period, parse_period
from replaylib.hindcast.polygon_warnings.located_events import read_located_events
from replaylib.hindcast.polygon_warnings.report import PolygonWarningReport
from replaylib.hindcast.replay_inputs import read_settings
from replaylib.hindcast.truth import SiteTruth
from replaylib.hindcast.warning_verification.verify import (
    get_day_onset_s,
    match_with_tolerance,
    verify_warnings,
)
from replaylib.inputs import time_intervals, time_utils
from replaylib.inputs.reading import Reading
from replaylib.inputs.sources import TableSource
from replaylib.stats.decisions import is_warning

_DEGREES_PER_HOUR = 15
_DISTANT_DEGREES = 5  # Events this far from every polygon suggest a coordinate error.


def verify_polygon_warnings(
    forecasts: TableSource,
    catalogue: CatalogueSource,
    reading: Reading | None,
    keywords: Mapping[str, Any],
) -> PolygonWarningReport:
    """Verify the polygons in ``forecasts``. ``keywords`` are the settings of ``run_hindcast``."""
    located = read_located_events(catalogue, reading and reading.where_present())
    settings, events = read_settings(keywords, located.coverage), located.rows
    hazards = sorted(events["hazard"].unique())
    issued = read_issued_forecasts(
        forecasts,
        reading,
        settings,
        hazards=hazards,
        dated_by_day=(events["span_s"][events["span_s"] <= time_utils.DAY] > 1).unique(),
        other_names=located.columns,
    )
    settings = settings.apply_horizon(issued.median_period_h)
    timezone = issued.clocks[DEFAULT_SITE]
    assumed_offset = infer_utc_offset(timezone, located.timezone)
    warnings = issued.localize({DEFAULT_SITE: assumed_offset}).list_warnings(hazards)
    warnings = warnings[is_warning(warnings["value"], issued.warn_at)].drop(columns="site")
    _validate_overlap(warnings, events, issued.source)

    # A date without a time zone is a day on the clock of the warnings.
    day_offset = timezone.day_offset + assumed_offset
    is_naive_date = ~events["has_offset"] & (events["span_s"] > 1)
    events = events.assign(time=events["time"] - day_offset * is_naive_date)
    coverage = apply_period(located.coverage, settings.period)
    years = time_utils.to_datetime64(located.rows["time"].agg(["min", "max"])).astype("M8[Y]")
    period = parse_period(coverage.period or years.astype(str).tolist())
    truths = {hazard: _build_coverage(coverage, hazard, period) for hazard in hazards}

    exclusions = located.list_exclusion_reasons(settings.min_sources)
    exclusions = exclusions.mask(events["lat"].isna(), "no position")
    is_covered = _is_covered(truths, events.assign(start=events["time"], end=events["time"] + 1))
    reasons = exclusions.mask(exclusions.isna() & ~is_covered, "outside the catalogue's period")
    reasons = reasons.mask(events["is_copy"], "a copy of another event")

    if reasons.notna().all():
        reason = reasons.mode()[0]
        hint = f"; to accept one source, pass {format_argument('min_sources', 1)}"
        raise InputError(
            f"{coverage.name}: no event can be scored, most often for the reason {reason!r}"
            + (hint if events["source_count"].max() == 1 < settings.min_sources else "")
        )

    is_on_record = _is_covered(truths, warnings)
    # An excluded event may have happened at any time in its span, so a warning of it is not false.
    for span_s, excluded in events[exclusions.notna() & events["lat"].notna()].groupby("span_s"):
        extended = warnings.assign(start=warnings["start"] - span_s + 1)
        is_on_record[match_with_tolerance(extended, excluded, settings).warning] = False
    warnings = warnings.assign(is_on_record=is_on_record)

    scored, day_onset_s = events[reasons.isna()], get_day_onset_s(warnings["end"], day_offset)
    scored = scored.assign(time=scored["time"] + day_onset_s * (scored["span_s"] > 1))
    solar_offset = round(events["lon"].median() / _DEGREES_PER_HOUR) * time_utils.HOUR
    runs = {
        model: verify_warnings(warnings[warnings["model"] == model], scored, settings, solar_offset)
        for model in issued.models
    }
    not_scored = events.assign(reason=reasons, due=is_covered & ~events["is_copy"])[reasons.notna()]
    return PolygonWarningReport(
        runs=runs,
        catalogue=coverage,
        period=describe_period(coverage, period),
        settings=settings.model_copy(update={"warn_at": issued.warn_at}),
        not_replayed=not_scored.filter(["id", "time", "hazard", "lat", "lon", "reason", "due"])
        .assign(time=time_utils.to_datetime64(not_scored["time"]))
        .reset_index(drop=True),
        rows_left_out=issued.input_row_count - sum(run.warning_count for run in runs.values()),
        assumed=list(_describe_assumptions(warnings, scored, hazards, day_onset_s)),
        read=[*issued.parsed_columns, *located.columns_read],
    )


def _build_coverage(catalogue: Catalogue, hazard: str, period: tuple[int, int]) -> SiteTruth:
    """Build a truth without events. Polygons have no site, so a gap at any site applies."""
    spans = [np.array([parse_period(gap.period)]) for gap in catalogue.gaps if gap.hazard == hazard]
    gaps = time_intervals.find_overlaps(spans, min_count=1)
    return SiteTruth(DEFAULT_SITE, hazard, [], period, gaps=gaps, months=catalogue.months)


def _is_covered(truths: Mapping[str, SiteTruth], rows: pd.DataFrame) -> np.ndarray:
    """Return whether the ``hazard`` of each row is on record from its ``start`` to its ``end``."""
    start, end = rows["start"].to_numpy(), rows["end"].to_numpy()
    is_covered = np.zeros(len(rows), bool)
    for hazard, indices in rows.groupby("hazard", observed=True).indices.items():
        if hazard in truths:
            is_covered[indices] = truths[hazard].is_covered(start[indices], end[indices])
    return is_covered


def _validate_overlap(warnings: pd.DataFrame, events: pd.DataFrame, source: str) -> None:
    """Raise ``InputError`` if the inputs share no hazard, or no region as they are given."""
    import shapely

    if events["lat"].isna().all():
        raise InputError("the catalogue: polygons need events with lat and lon; got none")
    if warnings.empty:
        return
    if not warnings["hazard"].isin(events["hazard"].unique()).any():
        hazard = warnings["hazard"].iloc[0]
        hint = format_suggestion(hazard, events["hazard"].unique())
        raise InputError(f"{source}: no hazard is in the catalogue. For {hazard!r}, {hint}")
    region = shapely.box(*shapely.total_bounds(warnings["geometry"].to_numpy()))
    lon, lat = events["lon"].to_numpy(), events["lat"].to_numpy()
    if shapely.intersects_xy(region.buffer(_DISTANT_DEGREES), lon, lat).any():
        return
    corrections = {
        "latitude and longitude are swapped": (lat, lon),
        "longitudes change sign": (-lon, lat),
    }
    for correction, (x, y) in corrections.items():
        if shapely.intersects_xy(region, x, y).any():
            raise InputError(
                f"{source}: the polygons are near events only if {correction}. GeoJSON gives "
                "degrees east and then north; check it, and the catalogue's lat and lon"
            )


def _describe_assumptions(
    warnings: pd.DataFrame, events: pd.DataFrame, hazards: list[str], day_onset_s: int
) -> Iterator[str]:
    """Yield a sentence for each non-obvious assumption behind the scores."""
    warned_hazards = set(warnings["hazard"].unique())
    if unrecorded := sorted(warned_hazards.difference(hazards)):
        yield f"The catalogue has no {', '.join(unrecorded)}, so those warnings are not scored."
    if unwarned := sorted(set(events["hazard"].unique()) - warned_hazards):
        yield f"No warning is of {', '.join(unwarned)}, so those events are misses."
    if dated_count := int((events["span_s"] > 1).sum()):
        yield (
            f"{dated_count:,} event(s) are known only by their day, and count from "
            f"{'midday' if day_onset_s else 'its start'}."
        )
