from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support import FULDA, call_cli, call_cli_json, make_events, make_weather

from replaylib import GaugeEvents, InputError, Reading, run_hindcast, skill
from replaylib.hindcast.catalogue_file import read_catalogue
from replaylib.hindcast.forcing.read import read_forcing
from replaylib.hindcast.gates import Gate, compute_verdict
from replaylib.hindcast.gauge import build_gauge_truth
from replaylib.hindcast.models.catchment import Catchment, WeatherOutlook
from replaylib.inputs import time_utils
from replaylib.stats.estimate import Estimate

DAY = time_utils.DAY


@pytest.fixture(scope="module")
def fulda_forcing():
    return pd.read_csv(FULDA, parse_dates=["time"])


@pytest.fixture(scope="module")
def fulda_report(fulda_forcing):
    return run_hindcast(forcing=fulda_forcing, catalogue=GaugeEvents(), train_years=3)


def test_fulda_example_matches_published_values():
    names = {"time": "date", "precip_mm": "Prec", "temp_c": "tmean", "discharge_m3s": "Q"}
    [original] = read_forcing(
        FULDA.with_name("fulda_climate.csv"), Reading(columns=names), site="Fulda"
    ).series
    [example] = read_forcing(FULDA).series
    assert (example.start, len(example)) == (original.start, 3653)
    assert all((example.columns[name] == original.columns[name]).all() for name in example.columns)


def test_perfect_forcing_is_truncated_24h_after_event(fulda_report):
    case = fulda_report.cases[0]
    full, truncated = (
        t.models["perfect weather"].value for t in (case.table, case.event_view_table)
    )
    differing_times = case.table.issue_time[full != truncated]
    seconds_to_anchor = case.windows.find_window_ends(differing_times) - DAY - differing_times
    assert set(seconds_to_anchor) == {0, DAY}
    assert (
        fulda_report.runs["perfect weather"].continuous.brier.value
        < fulda_report.tested.continuous.brier.value
    )


def test_outcomes_use_72h_horizon():
    report = run_hindcast(
        forcing=make_weather(3),
        catalogue=make_events("2000-03-01", "2002-06-10 14:00"),
        model="never",
    )
    event_issue_times = report.forecasts.query("outcome == 1").issue_time.astype(str)
    assert event_issue_times.tolist() == ["2002-06-08", "2002-06-09", "2002-06-10"]


@pytest.mark.parametrize(
    ("days", "warned", "expected_h"),
    [
        ([6, 7, 8, 9, 10], [0, 0, 1, 1, 1], 48),
        ([6, 7, 8, 9, 10], [1, 1, 0, 1, 0], 24),
        ([6, 7, 8, 9, 10], [1, 1, 1, 0, 1], 0),  # Withdrawn, then reissued at the onset.
        ([5, 6, 7, 8, 9], [1, 1, 1, 1, 1], 72),
        ([6, 7, 8], [1, 1, 1], 0),  # A gap before the event.
        ([6, 7, 9], [1, 1, 1], 24),
        ([11], [1], 0),
    ],
)
def test_lead_time_covers_only_continuous_warning(fulda_report, days, warned, expected_h):
    case = fulda_report.cases[0]
    table = replace(case.table, issue_time=np.array(days) * DAY)
    validity_s, period_offset_s = np.full(len(days), DAY), np.zeros(len(days), int)
    case = replace(case, table=table, validity_s=validity_s, period_offset_s=period_offset_s)
    lead_h = case.compute_warning_lead_h(np.array([10 * DAY]), np.array(warned, bool))
    assert lead_h.tolist() == [expected_h]


def test_control_windows_are_event_free_and_season_matched(fulda_report):
    case = fulda_report.cases[0]
    assert len(case.windows.control_anchors) == 24
    for event_index, control_anchors in case.windows.control_anchors.items():
        assert len(set(control_anchors)) == 5
        season_difference = (
            time_utils.to_year_fraction(control_anchors)
            - time_utils.to_year_fraction(case.truth.onsets[event_index])
            + 0.5
        ) % 1 - 0.5
        assert np.abs(season_difference).max() * 365 <= 15.01
        days = (case.truth.onsets[:, None] - control_anchors) / DAY
        assert not ((days >= -7) & (days < 3)).any()


@pytest.mark.parametrize("model", ["calendar", "always-warn", "never"])
def test_reference_forecasts_fail_verdict(fulda_forcing, model):
    report = run_hindcast(
        forcing=fulda_forcing, catalogue=GaugeEvents(), model=model, train_years=3
    )
    assert report.verdict == "fail"
    assert report.gates["brier_improvement"].passed is False
    assert report.gates["brier"].passed is (model != "always-warn")


def test_climatology_fails_despite_high_seasonal_auc():
    rng = np.random.default_rng(0)
    days = [
        pd.Timestamp(year, 7, 1) + pd.Timedelta(days=d)
        for year in range(2000, 2010)
        for d in rng.choice(50, 4, replace=False)
    ]
    report = run_hindcast(
        forcing=make_weather(10), catalogue=make_events(*days, severity="watch"), model="calendar"
    )
    assert report.auc.value > 0.9
    assert report.gates["event_auc"].estimate.value < 0.65
    assert report.verdict == "fail"


def test_gates_test_estimate_and_flag_interval_including_threshold():
    marginal = Gate("auc", "", Estimate(0.81, (0.7, 0.9)), "at least", 0.8)
    zero_lower_bound = Gate("gain", "", Estimate(0.1, (0.0, 0.2)), "interval above", 0)
    undefined = Gate("severity", "", Estimate(None, reason="none"), "at least", 0.85)
    assert (marginal.passed, marginal.straddles, zero_lower_bound.passed) == (True, True, False)
    assert [
        compute_verdict([marginal]),
        compute_verdict([marginal, undefined]),
        compute_verdict([undefined, zero_lower_bound]),
    ] == [
        "pass",
        "inconclusive",
        "fail",
    ]


def test_peaks_over_threshold_match_worked_example():
    flow = [1, 1, 1, 6, 9, 1, 1, 7, 1, 1, 1, 11, 1, 1, 1, np.nan, 6, 1, 1, 1, 1, 1, 1]
    [forcing] = read_forcing(make_weather(1).head(len(flow)).assign(discharge_m3s=flow)).series
    truth, floods = build_gauge_truth(GaugeEvents(threshold_m3s=5), forcing, train_years=1)
    assert [(e.time, e.magnitude, e.severity) for e in truth.events] == [
        ("2000-01-04", 9, "watch"),
        ("2000-01-12", 11, "warning"),
    ]
    assert "gap" in floods[2].doubt
    assert np.flatnonzero(np.isnan(truth.get_outcomes(forcing.times))).tolist() == [
        13,
        14,
        15,
        16,
        21,
        22,
    ]


def test_excluded_events_are_listed_and_leave_outcomes_unknown():
    catalogue = [
        *make_events("2000-03-01", "2002-03-01", "2002-09-10", "2002-11"),
        *make_events("2002-05-01", sources=["IMD", " imd."]),
        *make_events("2002-06-01", site="Elsewhere"),
    ]
    forcing = make_weather(3).query("not '2002-09-01' <= time <= '2002-09-20'")
    report = run_hindcast(forcing=forcing, catalogue=catalogue, model="never")
    assert report.events.time.tolist() == ["2002-03-01"]
    assert report.not_replayed.reason.tolist() == [
        "before the first forecast",
        "1 of the 2 independent sources needed",
        "no forcing for this site",
        "no forcing at that time",
        "no exact day",
    ]
    assert (
        report.forecasts.set_index("issue_time").outcome[["2002-04-30", "2002-11-15"]].isna().all()
    )
    lowered = run_hindcast(forcing=forcing, catalogue=catalogue, model="never", min_sources=1)
    assert len(lowered.events) == 2
    assert "lowered from 2" in repr(lowered)


def test_fatalities_set_severity_without_affecting_forecasts():
    days = ["2000-04-01", "2001-07-01", "2002-05-05"]
    reports = [
        run_hindcast(forcing=make_weather(3), catalogue=make_events(*days, fatalities=n))
        for n in (0, 12)
    ]
    assert reports[0].forecasts.equals(reports[1].forecasts)
    assert reports[0].gates["severity_match"].passed is None
    assert set(reports[1].events.documented_severity) == {"warning"}
    assert len({report.to_dict()["catalogue"]["sha256"] for report in reports}) == 2


def test_catalogue_hash_is_equal_for_yaml_and_csv(tmp_path):
    (tmp_path / "c.yaml").write_text(
        "- {time: 2001-07-31, site: NO, hazard: Flood, sources: [a, b], severity: Major, note: x}"
    )
    (tmp_path / "c.csv").write_text(
        "Time,Site,Hazard,Sources,Severity\n31/07/2001,NO,runoff,a; b,warning\n"
    )
    assert read_catalogue(tmp_path / "c.yaml").sha256 == read_catalogue(tmp_path / "c.csv").sha256
    (tmp_path / "c.csv").write_text(
        "time,site,hazard,sources,severity\n\n2001-07-31,A,runoff,a,wach\n"
    )
    with pytest.raises(InputError, match=r"line 3: severity: .*did you mean 'watch'"):
        read_catalogue(tmp_path / "c.csv")


def test_catchment_conserves_water_and_matches_outlook():
    precip, temp = np.array([40.0, 10, 0, 25]), np.array([-8.0, 1, 9, 3])
    stores = Catchment(steps_per_day=1).advance(precip, temp)
    assert stores.water.sum() + stores.snowpack[:, -1].mean() == pytest.approx(75)
    ahead = WeatherOutlook.from_daily_weather(precip[1:, None], temp[1:, None]).compute_water_input(
        stores.snowpack[:, :1]
    )
    assert ahead.ravel() == pytest.approx(stores.water[1:].cumsum())


def test_runoff_probability_has_binomial_sampling_error(fulda_forcing):
    def run_forecasts(**settings):
        report = run_hindcast(
            forcing=fulda_forcing, catalogue=GaugeEvents(), perfect_weather=False, **settings
        )
        return report.forecasts.probability

    exact, sampled = run_forecasts(shots=10**9), run_forecasts(shots=8192)
    assert (sampled * 8192 % 1 == 0).all()
    z = ((sampled - exact) / np.sqrt(exact * (1 - exact) / 8192))[exact.between(0.01, 0.9)]
    assert (z.mean(), z.std()) == pytest.approx((0, 1), abs=0.1)
    assert not sampled.equals(run_forecasts(shots=8192, seed=1))


def test_six_hourly_forcing_is_replayed(fulda_forcing):
    six_hourly = fulda_forcing.head(1500).set_index("time").resample("6h").ffill().reset_index()
    report = run_hindcast(
        forcing=six_hourly.assign(precip_mm=six_hourly.precip_mm / 4), catalogue=GaugeEvents()
    )
    assert report.forecasts.outcome.sum() == pytest.approx(12 * len(report.events), abs=12)
    assert report.auc.value > 0.8


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"temp_c": 280.0}, "'temp_c': 'K'"),
        ({"precip_mm": -1.0}, "outside 0 to 2000"),
        ({"site": ""}, "needs a site"),
        ({"discharge": 3.0}, "discharge_m3s"),
    ],
)
def test_invalid_forcing_is_rejected(change, message):
    with pytest.raises(InputError, match=message):
        read_forcing(make_weather(1).assign(**change))


def test_cli_report_passes_verify_and_check(tmp_path, fulda_report):
    output_directory = tmp_path / "report"
    result = call_cli_json(
        "hindcast", "--forcing", FULDA, "--train-years=3", "--out", output_directory, "--gate"
    )
    assert result == fulda_report.to_dict()
    forecasts = pd.read_csv(output_directory / "forecasts.csv")
    assert list(forecasts)[:4] == ["site", "issue_time", "probability", "outcome"]
    assert skill(
        forecasts, probability="probability", outcome="outcome"
    ).auc.value == pytest.approx(result["auc"])
    call_cli("verify", output_directory)
    call_cli("check", "--out", output_directory, cwd=FULDA.parent)
    call_cli("hindcast", "--forcing", FULDA, "--model=never", "--gate", expect=1)


def test_gates_are_unassessed_without_events():
    catalogue = make_events("2000-03-01", "2002-03-01", sources=["a", "unknown"])
    report = run_hindcast(forcing=make_weather(3), catalogue=catalogue, model="never")
    assert {gate.passed for gate in report.gates.values()} == {None}
    with pytest.raises(InputError, match="For 'Beas', did you mean 'beass'"):
        run_hindcast(
            forcing=make_weather(3, site="beass"), catalogue=make_events("2001-03-01", site="Beas")
        )


def test_event_in_forcing_gap_is_not_a_miss():
    forcing = make_weather(3).query("not '2002-06-29' <= time <= '2002-07-10'")
    report = run_hindcast(
        forcing=forcing, catalogue=make_events("2000-03-01", "2002-07-01"), model="always"
    )
    assert report.not_replayed.reason.tolist()[-1] == "no forcing at that time"


def test_catalogue_columns_are_parsed_ignored_or_rejected():
    table = pd.DataFrame(
        make_events(
            "2001-03-01", sources="a;b", documented_severity="watch", doubt=False, Notes="x"
        )
    )
    [event] = read_catalogue(table).events
    assert (event.severity, event.doubt, event.ignored) == ("watch", None, ("notes",))
    with pytest.raises(InputError, match="did you mean 'fatalities'"):
        read_catalogue(table.assign(fatalites=3))


def test_local_days_stay_regular_across_dst():
    forcing = make_weather(1)
    [series] = read_forcing(
        forcing.assign(time=forcing.time.dt.tz_localize("Europe/Zurich"))
    ).series
    assert (time_utils.format_time(series.start), series.step, len(series)) == (
        "1999-12-31 23:00",
        DAY,
        366,
    )
