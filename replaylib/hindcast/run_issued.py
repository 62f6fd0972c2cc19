"""Verification of issued forecasts against a catalogue or gauge records."""

from collections.abc import Iterator, Mapping, Sequence

from replaylib.errors import InputError
from replaylib.forecasts.thresholds import NamedThreshold
from replaylib.hindcast.cases import HindcastCase
from replaylib.hindcast.catalogue import parse_time_span
from replaylib.hindcast.catalogue_file import LoadedCatalogue
from replaylib.hindcast.forcing.read import ForcingSource, read_forcing
from replaylib.hindcast.forcing.series import DISCHARGE, Forcing
from replaylib.hindcast.gauge import GaugeEvents
from replaylib.hindcast.issued.cases import build_issued_cases
from replaylib.hindcast.issued.horizon_check import check_default_horizon
from replaylib.hindcast.issued.read import ISSUED_NAMES, IssuedForecasts, read_issued_forecasts
from replaylib.hindcast.leakage.hindcasts import audit_archive
from replaylib.hindcast.plan import HindcastPlan
from replaylib.hindcast.report import HindcastReport
from replaylib.hindcast.run_scores import pair_cases, score_runs
from replaylib.hindcast.settings import HindcastSettings
from replaylib.hindcast.timezone_alignment import infer_site_offsets, resolve_site_offsets
from replaylib.inputs import time_utils
from replaylib.inputs.column_summary import ColumnSummary
from replaylib.inputs.names import normalize_label
from replaylib.inputs.reading import Reading
from replaylib.inputs.sources import TableSource

_MAX_CHANCE_EARLY_MISSES = 2


def verify_against_catalogue(
    forecasts: TableSource,
    loaded: LoadedCatalogue,
    reading: Reading | None,
    settings: HindcastSettings,
) -> HindcastReport:
    """Verify ``forecasts`` against a catalogue. A list of warnings is scored at all its sites."""
    catalogue = loaded.catalogue
    issued = read_issued_forecasts(
        forecasts,
        reading,
        settings,
        hazards={event.hazard for event in catalogue.events},
        dated_by_day=[event.is_dated_by_day for event in catalogue.events if event.has_exact_day],
        other_names=loaded.columns,
    )
    timezones = dict(issued.clocks)
    if issued.lists_warnings_only:
        warned_sites = set(map(normalize_label, timezones))
        site_names = {normalize_label(event.site): event.site for event in catalogue.events}
        unwarned_sites = [site for label, site in site_names.items() if label not in warned_sites]
        timezones |= dict.fromkeys(unwarned_sites, next(iter(timezones.values())))
    offsets = resolve_site_offsets(catalogue, timezones)
    plan = HindcastPlan.from_catalogue(catalogue, offsets.event_day, settings)
    columns_read = [*offsets.annotate_columns(issued.parsed_columns), *loaded.columns_read]
    return _build_report(plan, issued.localize(offsets.assumed), settings, {}, columns_read)


def verify_against_gauges(
    forecasts: TableSource,
    forcing: ForcingSource | None,
    rule: GaugeEvents,
    flood_thresholds: Sequence[NamedThreshold],
    reading: Reading | None,
    settings: HindcastSettings,
) -> dict[str, HindcastReport]:
    """Verify ``forecasts`` against the gauges in ``forcing``, with one report per threshold.

    No forecast depends on the thresholds, so they are estimated from the whole record.
    """
    if forcing is None:
        raise InputError(
            "issued forecasts require a catalogue or forcing with a gauge record; got neither"
        )
    gauges = read_forcing(forcing, reading, site=settings.site, other_names=ISSUED_NAMES)
    gauges.require_column(DISCHARGE, needed_by="judging issued forecasts without a catalogue")
    only_site = gauges.series[0].site if len(gauges.series) == 1 else settings.site
    issued = read_issued_forecasts(
        forecasts,
        reading,
        settings.model_copy(update={"site": only_site}),
        hazards={"runoff"},
        dated_by_day=[gauge.step == time_utils.DAY for gauge in gauges.series],
        other_names=gauges.column_names,
    )
    gauge_timezones = {gauge.site: gauge.clock for gauge in gauges.series}
    offsets = infer_site_offsets(gauge_timezones, issued.clocks)
    by_site = {gauge.site: gauge.localize(offsets[gauge.site]) for gauge in gauges.series}
    issued = issued.localize(infer_site_offsets(issued.clocks, gauge_timezones))
    return {
        level.name: _build_report(
            HindcastPlan.from_gauges(rule, list(by_site.values()), level, None, settings.period),
            issued,
            settings,
            by_site,
            [*issued.parsed_columns, *gauges.parsed_columns],
        )
        for level in flood_thresholds
    }


def _build_report(
    plan: HindcastPlan,
    issued: IssuedForecasts,
    settings: HindcastSettings,
    gauges: Mapping[str, Forcing],
    columns_read: list[ColumnSummary],
) -> HindcastReport:
    settings = settings.apply_horizon(issued.median_period_h)
    if not issued.lists_warnings_only:
        plan.validate_time_resolution(settings.horizon_h)
    cases = build_issued_cases(plan, issued, settings, gauges)
    if not issued.has_stated_period:
        check_default_horizon(cases, issued.source)
    used_row_count = sum(case.used_row_count for case in cases)
    not_replayed = plan.list_unreplayed_events(
        cases, input_name="forecast", modelled_hazards=plan.hazards
    )
    paired, audit = pair_cases(cases, settings), audit_archive(cases, settings)
    return HindcastReport(
        plan=plan,
        cases=cases,
        settings=settings.model_copy(update={"warn_at": issued.warn_at}),
        model_versions=dict.fromkeys(issued.models, "as issued"),
        run_scores=score_runs(paired, cases, not_replayed, settings.gates, issued.models, audit),
        not_replayed=not_replayed,
        rows_left_out=issued.input_row_count - used_row_count,
        issued=issued,
        read=columns_read,
        assumed=" ".join(_describe_assumptions(issued, cases, settings.horizon_h)),
    )


def _describe_assumptions(
    issued: IssuedForecasts, cases: Sequence[HindcastCase], horizon_h: float
) -> Iterator[str]:
    """Yield a sentence for each non-obvious assumption behind the verdict."""
    if not issued.has_stated_period:
        yield f"The table names no period, so each forecast is judged over {horizon_h:g} hours."
    if issued.lists_warnings_only:
        first_warning_time = issued.rows["time"].min()
        earlier_count = sum(int((case.onsets < first_warning_time).sum()) for case in cases)
        if earlier_count > _MAX_CHANCE_EARLY_MISSES:
            yield (
                f"The {earlier_count} events before the first warning, "
                f"of {time_utils.format_time(first_warning_time)}, count "
                "as unwarned; if the service began later than the record, set period."
            )
    ambiguous_count = sum(map(_count_same_day_late_warnings, cases))
    if ambiguous_count:
        yield (
            f"{ambiguous_count} unwarned event(s) are known only by their day, and count from its "
            "start, though a warning came later that day; their times would settle it."
        )


def _count_same_day_late_warnings(case: HindcastCase) -> int:
    truth, count = case.truth, 0
    span_starts = case.find_warned_spans()[:, 0]
    hits, _ = case.verify_onsets(case.table.tested_model)
    for event_index, is_hit in zip(case.windows.control_anchors, hits, strict=True):
        event = truth.events[event_index]
        if event.is_dated_by_day and not is_hit:
            start, end = parse_time_span(event.time, truth.utc_offset)
            count += bool(((start < span_starts) & (span_starts < end)).any())
    return count
