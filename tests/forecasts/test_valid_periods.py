"""Valid periods and cell methods. A perfect forecast scores 0, however its periods are written."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from support import quick_settings

from replaylib import InputError, Reading, evaluate

START = pd.Timestamp("2021-01-01", tz="UTC")
HOUR = pd.Timedelta(hours=1)
RNG = np.random.default_rng(0)
# The rain of each hour from START, in tenths of a millimetre, so that sums are exact.
TENTHS = RNG.integers(0, 30, 24 * 50) * (RNG.random(24 * 50) < 0.3)


def sum_rain(start_h, end_h):
    return TENTHS[start_h:end_h].sum() / 10


def make_rain_forecasts(leads, get_start=None, *, header="precipitation", cycle_h=24):
    """Make perfect forecasts. ``get_start`` maps a lead to the lead at which its total starts."""
    previous = dict(zip(leads, [0, *leads], strict=False))
    rows = [
        {
            "issue_time": START + issue * HOUR,
            "lead_h": lead,
            "valid_from": START + (issue + start) * HOUR,
            "valid_to": START + (issue + lead) * HOUR,
            header: sum_rain(issue + start, issue + lead),
        }
        for issue in range(0, 24 * 40, cycle_h)
        for lead in leads
        for start in [get_start(lead) if get_start else previous[lead]]
    ]
    return pd.DataFrame(rows)


def drop_bounds(forecasts):
    return forecasts.drop(columns=["valid_from", "valid_to"])


def make_gauge(step_h, header="precipitation"):
    ends = np.arange(step_h, len(TENTHS) + 1, step_h)
    totals = [sum_rain(end - step_h, end) for end in ends]
    return pd.DataFrame({"time": START + pd.to_timedelta(ends, "h"), header: totals})


def make_daily_gauge():
    gauge = make_gauge(24)
    return gauge.assign(time=(gauge.time - 24 * HOUR).dt.strftime("%Y-%m-%d"))


def assert_perfect(report, leads, unpaired=None):
    assert report.overall.mae.value == pytest.approx(0, abs=1e-9)
    assert (list(report.by_lead), report.unpaired) == (leads, unpaired or {})


def run_evaluate(forecasts, observed=None, **options):
    return evaluate(forecasts, observed=observed, resamples=0, **options)


@pytest.mark.parametrize(
    ("leads", "step_h", "expected_leads"),
    [
        ([6, 12, 18, 24], 6, [6, 12, 18, 24]),
        ([24, 48, 72], 6, [24, 48, 72]),
        ([3, 6, 9, 12], 6, [6, 12]),
        ([3, 6, 12, 18, 30], 3, [3, 6, 12, 18, 30]),
        ([3, 6, 12, 18, 30], 6, [6, 12, 18, 30]),
    ],
)
@pytest.mark.parametrize("is_running_total", [False, True])
def test_finer_side_is_aggregated_to_the_coarser(leads, step_h, expected_leads, is_running_total):
    options = {"get_start": lambda _: 0, "header": "tp"} if is_running_total else {}
    forecasts = drop_bounds(make_rain_forecasts(leads, cycle_h=12, **options))
    report = run_evaluate(forecasts.sample(frac=1, random_state=0), make_gauge(step_h))
    assert_perfect(report, expected_leads)
    assert report.to_dict()["time_scales"]["forecast"]["accumulated"] == is_running_total


def test_report_states_the_period_and_method_of_both_sides():
    report = run_evaluate(drop_bounds(make_rain_forecasts([24, 48])), make_gauge(6))
    assert report.headline.endswith(
        "The forecasts are totals over 1 day, and the observations totals over 6 h. "
        "They are compared as totals over 1 day."
    )
    scales = report.to_dict()["time_scales"]
    assert {name: (s["cell_method"], s["period_h"]) for name, s in scales.items()} == {
        "forecast": ("sum", 24),
        "observed": ("sum", 6),
        "paired": ("sum", 24),
    }


def test_dated_totals_take_only_the_complete_days_of_a_noon_run():
    forecasts = drop_bounds(make_rain_forecasts([6, 12, 18, 24, 30, 36, 42, 48], cycle_h=12))
    report = run_evaluate(forecasts, make_daily_gauge())
    assert_perfect(report, [24, 36, 48], {"with an incomplete period": 2 * 40})


def test_missing_part_leaves_its_period_unpaired():
    daily = drop_bounds(make_rain_forecasts([24]))
    assert_perfect(
        run_evaluate(daily, make_gauge(6).drop(5)), [24], {"with an incomplete period": 1}
    )
    six_hourly = drop_bounds(make_rain_forecasts([6, 12, 18, 24]))
    assert_perfect(
        run_evaluate(six_hourly.drop(5), make_gauge(24)), [24], {"with an incomplete period": 1}
    )
    assert_perfect(run_evaluate(six_hourly.drop(5), make_gauge(6)), [6, 12, 18, 24])


def test_aggregate_rescales_forecasts_rivals_and_observations():
    leads = [6, 12, 18, 24, 30, 36, 42, 48]
    forecasts = drop_bounds(make_rain_forecasts(leads, cycle_h=12))
    wet = forecasts.assign(precipitation=forecasts.precipitation + 0.5)
    report = run_evaluate(forecasts, make_gauge(3), rivals={"wet": wet}, aggregate="24h")
    assert_perfect(report, [24, 48])
    assert report.overall.against("wet").crps.value == pytest.approx(2)
    paired = wet.assign(observed=forecasts.precipitation)
    assert run_evaluate(paired, aggregate="1d").overall.bias.value == pytest.approx(2)
    with pytest.raises(InputError, match="not a multiple of the forecasts' period"):
        run_evaluate(forecasts, make_gauge(1), aggregate="3h")
    with pytest.raises(InputError, match="aggregate must be a duration"):
        run_evaluate(forecasts, make_gauge(1), aggregate="24")


def test_observed_column_follows_periods_of_several_lengths():
    forecasts = drop_bounds(make_rain_forecasts([3, 6, 12, 18], cycle_h=6))
    assert_perfect(run_evaluate(forecasts.assign(observed=forecasts.precipitation)), [3, 6, 12, 18])


def test_resetting_buckets_need_their_bounds():
    buckets = make_rain_forecasts([3, 6, 9, 12, 15, 18], lambda lead: (lead - 1) // 6 * 6)
    assert_perfect(run_evaluate(buckets, make_gauge(3)), [3, 6, 9, 12, 15, 18])
    with pytest.raises(InputError, match=r"resets every 6 h.*valid_from and valid_to"):
        run_evaluate(drop_bounds(buckets), make_gauge(3))
    with pytest.raises(InputError, match=r"falls as the lead grows.*valid_from and valid_to"):
        run_evaluate(drop_bounds(buckets).rename(columns={"precipitation": "tp"}), make_gauge(3))


def test_option_overrides_name_and_values_only_raise():
    leads = [6, 12, 18, 24]
    running = drop_bounds(make_rain_forecasts(leads, lambda _: 0, header="value"))
    with pytest.raises(InputError, match=r"looks like a running total.*accumulated=True"):
        run_evaluate(running, make_gauge(6))
    gauge = make_gauge(6, "value")
    assert_perfect(run_evaluate(running, gauge, reading=Reading(accumulated=True)), leads)
    amounts = drop_bounds(make_rain_forecasts(leads, header="tp"))
    with pytest.raises(InputError, match="accumulated=False"):
        run_evaluate(amounts, gauge)
    assert_perfect(run_evaluate(amounts, gauge, reading=Reading(accumulated=False)), leads)
    daily = drop_bounds(make_rain_forecasts([24], header="value"))
    assert_perfect(run_evaluate(daily, gauge, reading=Reading(cell_methods={"value": "sum"})), [24])


@pytest.mark.parametrize(
    ("attributes", "get_start"),
    [
        ({"cell_methods": "area: mean time: sum (interval: 1 hour)"}, None),
        ({"standard_name": "precipitation_amount"}, None),
        ({"GRIB_stepType": "accum"}, lambda _: 0),
    ],
)
def test_metadata_gives_the_cell_method(attributes, get_start):
    table = drop_bounds(make_rain_forecasts([12, 24], get_start, header="x"))
    table["issue_time"] = table.issue_time.dt.tz_localize(None)
    grid = xr.DataArray.from_series(table.set_index(["issue_time", "lead_h"]).x)
    assert_perfect(run_evaluate(grid.assign_attrs(attributes), make_gauge(6, "value")), [12, 24])


def test_rates_and_masses_are_converted_to_totals():
    forecasts = drop_bounds(make_rain_forecasts([6, 12, 24]))
    hours = forecasts.lead_h.map({6: 6, 12: 6, 24: 12})
    amounts = forecasts.pop("precipitation")
    gauge = make_gauge(6, "rain (mm)")
    for header, values in {"pr (mm/h)": amounts / hours, "rain (kg m-2)": amounts}.items():
        assert_perfect(run_evaluate(forecasts.assign(**{header: values}), gauge), [6, 12, 24])


@quick_settings
@given(st.sampled_from(["mean", "max", "min"]), st.sampled_from([15, 60, 360]), st.integers(0, 99))
def test_dated_forecasts_pair_with_the_daily_statistic_of_pandas(method, step_min, seed):
    times = pd.date_range("2021-01-01", "2021-01-12", freq=f"{step_min}min", inclusive="left")
    flow = pd.Series(np.random.default_rng(seed).gamma(2, 20, len(times)), times)
    daily = flow.resample("D").agg(method)
    forecasts = {"issue_time": daily.index[:-1].strftime("%Y-%m-%d"), "value": daily.to_numpy()[1:]}
    reading = Reading(cell_methods={} if method == "mean" else {"value": method})
    assert_perfect(run_evaluate(forecasts, flow, lead_h=24, reading=reading), [24])


def test_instants_pair_by_time_and_average_to_dated_observations():
    times = pd.date_range("2021-01-01", periods=40, freq="6h")
    flow = pd.Series(RNG.gamma(2, 20, len(times)), times)
    issue, step = np.divmod(np.arange(8 * 8), 8)
    forecasts = {
        "issue_time": times[4 * issue],
        "lead_h": 6 * step,
        "value": flow.to_numpy()[4 * issue + step],
    }
    assert_perfect(run_evaluate(forecasts, flow), list(range(0, 48, 6)))
    assert_perfect(run_evaluate(forecasts, flow.resample("D").mean()), [24, 48])


@pytest.mark.parametrize("frequency", ["MS", "D"])
def test_leads_in_months_cover_calendar_months(frequency):
    days = pd.date_range("2000-01-01", "2015-12-31")
    daily = pd.Series(10 * np.sin(days.day_of_year / 58.1) + RNG.normal(size=len(days)), days)
    monthly = daily.resample("MS").mean()
    issue, lead = np.divmod(np.arange(180 * 3), 3)
    forecasts = {
        "issue_time": monthly.index[issue],
        "lead_months": lead + 1,
        "value": monthly.to_numpy()[issue + lead + 1],
    }
    report = evaluate(forecasts, observed=daily.resample(frequency).mean(), resamples=100)
    assert_perfect(report, [730.5, 1461, 2191.5])
    assert report.verdict == "skill to 3 months"
    # A monthly mean of 30 unit normals has a mean absolute deviation of about 0.15.
    if frequency == "MS":
        assert report.overall.against("climatology").crps.value == pytest.approx(0.15, abs=0.04)


def test_persistence_uses_only_periods_that_have_ended():
    days = pd.date_range("2021-01-01", periods=30)
    observed = {"date": days.strftime("%Y-%m-%d"), "value": np.arange(30.0)}
    forecasts = {"valid_date": observed["date"][3:], "value": np.arange(3.0, 30)}
    at_noon = run_evaluate(forecasts | {"issue_time": days[2:-1] + 12 * HOUR}, observed)
    assert at_noon.overall.against("persistence").crps.value == 2
    by_date = run_evaluate(forecasts | {"issue_time": observed["date"][2:-1]}, observed)
    assert by_date.overall.against("persistence").crps.value == 1


def test_dates_as_period_ends_are_ambiguous_unless_they_are_single_days():
    days = pd.date_range("2021-01-02", periods=5).strftime("%Y-%m-%d")
    rows = {"issue_time": "2021-01-01", "valid_from": days, "valid_to": days}
    forecasts = pd.DataFrame(rows | {"rain": make_gauge(24).precipitation[1:6].to_numpy()})
    assert_perfect(run_evaluate(forecasts, make_gauge(6)), [48, 72, 96, 120, 144])
    with pytest.raises(InputError, match="may or may not be part of their periods"):
        run_evaluate(forecasts.assign(valid_from="2021-01-01"), make_gauge(6))


def test_grib_mean_ends_at_its_valid_time():
    gauge = make_daily_gauge().rename(columns={"precipitation": "flow"})
    lead_days = np.array([1, 2, 5])  # The last is still the mean of one day.
    axes = {"time": pd.to_datetime(gauge.time[:40]), "step": lead_days.astype("m8[D]")}
    values = gauge.flow.to_numpy()[np.arange(40)[:, None] + lead_days - 1]
    grid = xr.DataArray(values, axes, attrs={"GRIB_stepType": "avg"})
    assert_perfect(run_evaluate(grid, gauge), [24, 48, 120])
    by_end = {"valid_time": pd.to_datetime(gauge.time) + 24 * HOUR, "flow": gauge.flow}
    assert_perfect(run_evaluate(grid, by_end), [24, 48, 120])


def test_period_without_a_complete_member_is_unpaired():
    forecasts = drop_bounds(make_rain_forecasts([6, 12, 18, 24]))
    members = pd.concat([forecasts.drop(n).assign(member=n) for n in (0, 1)])
    assert_perfect(run_evaluate(members, make_gauge(24)), [24], {"with an incomplete period": 1})


@pytest.mark.parametrize("leads", [[48], [24, 72, 120]])
def test_daily_totals_at_selected_leads_need_their_period(leads):
    forecasts = pd.concat(
        drop_bounds(make_rain_forecasts(leads, lambda lead: lead - 24)).assign(site=site)
        for site in "AB"
    )
    gauges = pd.concat(make_gauge(6).assign(site=site) for site in "AB")
    with pytest.raises(InputError, match="some leads may be left out"):
        run_evaluate(forecasts, gauges)
    named = forecasts.rename(columns={"precipitation": "precip_24h"})
    assert_perfect(run_evaluate(named, gauges), leads)


def test_gauge_may_change_its_step():
    six_hourly, hourly = make_gauge(6), make_gauge(1)
    gauge = pd.concat([six_hourly[:120], hourly[720:]])
    assert_perfect(run_evaluate(drop_bounds(make_rain_forecasts([6, 12])), gauge), [6, 12])


def test_summer_time_does_not_split_aggregated_leads():
    times = pd.date_range("2021-03-01", "2021-05-01", freq="h", tz="UTC")
    issue, lead = np.divmod(np.arange(55 * 72), 72)
    forecasts = {"issue_time": times[24 * issue], "lead_h": lead + 1, "rain": np.ones(len(lead))}
    days = {"date": times[::24].strftime("%Y-%m-%d"), "rain": np.full(62, 24)}
    report = run_evaluate(forecasts, days, reading=Reading(timezone="Europe/Zurich"))
    assert (len(report.by_lead), report.overall.mae.value) == (2, 0)


def test_first_days_of_months_stand_for_their_months():
    days = pd.date_range("2020-01-01", "2022-12-31")
    daily = pd.Series(RNG.integers(0, 9, len(days)), days, name="rain")
    monthly = daily.resample("MS").sum()
    by_month = {"issue_time": monthly.index[:-1], "valid_date": monthly.index[1:]}
    assert_perfect(run_evaluate(by_month | {"rain": monthly.to_numpy()[1:]}, daily), [730.5])
    by_day = {
        "issue_time": days.to_period("M").to_timestamp(),
        "valid_date": days,
        "rain": daily.to_numpy(),
    }
    assert_perfect(run_evaluate(by_day, monthly), [730.5])
    issue, lead = np.divmod(np.arange(30 * 3), 3)
    totals = monthly.to_numpy()[issue + lead].reshape(-1, 3).cumsum(axis=1).ravel()
    running = {"issue_time": monthly.index[issue], "lead_months": lead, "tp": totals}
    assert_perfect(run_evaluate(running, monthly), [0, 730.5, 1461])


def test_rolling_totals_pair_with_consecutive_periods_of_each_run():
    ends = np.arange(24, len(TENTHS), 6)
    totals = [sum_rain(end - 24, end) for end in ends]
    gauge = {"time": START + pd.to_timedelta(ends, "h"), "precip_24h": totals}
    report = evaluate(make_rain_forecasts(range(6, 49, 6)), observed=gauge, resamples=0)
    assert (report.n, list(report.by_lead)) == (80, [24, 48])
    assert report.overall.mae.value == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("is_observed", [False, True])
def test_periods_that_end_together_are_named_even_if_their_totals_agree(is_observed):
    rows = pd.concat([make_rain_forecasts([6, 12, 18, 24]), make_rain_forecasts([24])])
    rows["precipitation"] = 0.0
    inputs = (rows, make_gauge(6))
    if is_observed:
        inputs = (make_rain_forecasts([24]), rows.drop(columns=["issue_time", "lead_h"]))
    with pytest.raises(InputError, match="periods differ in length"):
        evaluate(inputs[0], observed=inputs[1])


def test_the_no_pairs_error_shows_instants_as_given():
    observed = {"time": ["2022-01-01 12:00", "2022-01-02 12:00"], "value": [1, 2]}
    with pytest.raises(InputError, match="observations for 2022-01-01 12:00 to 2022-01-02 12:00"):
        evaluate({"issue_time": ["2021-01-01"], "lead_h": [24], "value": [1]}, observed=observed)


@pytest.mark.parametrize("leads", [[0.5, 1.5], [48]])
def test_hourly_means_keep_their_length_at_any_lead(leads):
    gauge = make_gauge(1, "flow")[:200]
    forecasts = pd.concat(gauge.assign(issue_time=gauge.time - lead * HOUR) for lead in leads)
    reading = Reading(cell_methods={"flow": "mean"})
    assert_perfect(run_evaluate(forecasts, gauge, reading=reading), leads)
