"""A forcing row with an ``arrival_time`` is known only from then."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from support import FULDA, make_events, make_weather
from worlds import StepwiseModel

from replaylib import InputError, Reading, run_hindcast
from replaylib.hindcast.forcing.read import read_forcing
from replaylib.hindcast.models.runoff import Runoff

DAY, HOUR = pd.Timedelta(days=1), pd.Timedelta(hours=1)
COLUMNS = ["precip_mm", "temp_c", "discharge_m3s"]


@pytest.fixture(scope="module")
def fulda_forcing():
    return pd.read_csv(FULDA, parse_dates=["time"]).head(4 * 365)


@pytest.fixture(scope="module")
def run_with_latency(fulda_forcing):
    """Return a cached function that replays the Fulda with one latency for all columns."""

    @cache
    def run(latency_h):
        return run_hindcast(forcing=fulda_forcing, latency_h=dict.fromkeys(COLUMNS, latency_h))

    return run


def add_random_arrivals(forcing, seed=0):
    """Add arrival times 2 days after each row, with up to 20 more days for 10% of the rows."""
    rng = np.random.default_rng(seed)
    extra_days = rng.integers(1, 21, len(forcing)) * (rng.random(len(forcing)) < 0.1)
    return forcing.assign(arrival_time=forcing.time + (2 + extra_days) * DAY + 6 * HOUR)


@pytest.mark.parametrize(
    ("header", "arrival_format", "latency_h"),
    [
        ("arrival_time", "%Y-%m-%dT00:00", 120),
        ("arrival_time", "%Y-%m-%d", 144),  # The end of the sixth day after the row's date.
        ("arrival_date", "%Y-%m-%d", 144),
        ("received_at", "%Y%m%d", 144),
        ("Available At", "%d.%m.%Y 00:01", 121),
    ],
)
def test_constant_delay_equals_latency(
    fulda_forcing, run_with_latency, tmp_path, header, arrival_format, latency_h
):
    arrival = (fulda_forcing.time + 6 * DAY).dt.strftime(arrival_format)
    fulda_forcing.assign(**{header: arrival}).to_csv(tmp_path / "river.csv", index=False)
    report = run_hindcast(forcing=tmp_path / "river.csv")
    expected = run_with_latency(latency_h)
    assert report.forecasts.equals(expected.forecasts)
    assert report.events.equals(expected.events)
    assert not report.forecasts.equals(run_with_latency(0).forecasts)
    assert "arrival_time" in report.read_table()["read as"].tolist()


def test_latency_adds_to_arrival_time(fulda_forcing):
    late = fulda_forcing.assign(arrival_time=fulda_forcing.time + 2 * DAY + 23 * HOUR)
    report = run_hindcast(forcing=late, latency_h={"precip_mm": 24})
    latency_h = {"precip_mm": 72, "temp_c": 48, "discharge_m3s": 48}
    assert report.forecasts.equals(
        run_hindcast(forcing=fulda_forcing, latency_h=latency_h).forecasts
    )


def test_model_receives_exactly_the_arrived_rows():
    forcing = add_random_arrivals(make_weather(2).assign(row_number=np.arange(731)))
    visible_rows = {}

    def record_rows(known):
        rows = known["row_number"]
        visible_rows[known.issue_time] = rows[~np.isnan(rows)].tolist()
        return 0.5

    catalogue = make_events("2000-05-01", "2001-06-01")
    run_hindcast(forcing=forcing, catalogue=catalogue, model=record_rows, perfect_weather=False)
    assert len(visible_rows) > 350
    for issue_time, rows in visible_rows.items():
        assert rows == forcing.row_number[forcing.arrival_time <= issue_time].tolist()


@pytest.mark.parametrize("model", ["runoff", LogisticRegression()], ids=str)
def test_values_that_have_not_arrived_change_no_forecast(fulda_forcing, model):
    forcing, cutoff = add_random_arrivals(fulda_forcing), pd.Timestamp("1982-03-01")
    # An outage: these rows arrive in one delivery, the day after the cutoff.
    forcing.loc[forcing.time.between("1981-11-01", cutoff - 9 * DAY), "arrival_time"] = cutoff + DAY
    changed = forcing.copy()
    changed.loc[changed.arrival_time > cutoff, COLUMNS] *= [3, -1, 5]
    first, second = (
        run_hindcast(forcing=variant, model=model, perfect_weather=False, refit_days=60, jobs=1)
        .forecasts.set_index("issue_time")[["probability", "threshold", "calendar", "persistence"]]
        for variant in (forcing, changed)
    )  # fmt: skip
    assert first[:cutoff].equals(second[:cutoff])
    assert not first.equals(second)


def test_batch_equals_step_by_step_with_backfills(fulda_forcing):
    forcing, runoff = add_random_arrivals(fulda_forcing.head(800)), Runoff()
    batch, stepwise = (
        run_hindcast(forcing=forcing, model=model, perfect_weather=False).forecasts.probability
        for model in (runoff, StepwiseModel(runoff))
    )
    assert batch.equals(stepwise)


def test_joined_step_uses_latest_arrival_time():
    hourly = make_weather(1, freq="h").drop(columns="temp_c")
    hourly["arrival_time"] = hourly.time + 3 * HOUR
    hourly.loc[5, "arrival_time"] = pd.Timestamp("2000-01-03T12:00")
    [forcing] = read_forcing([hourly, make_weather(1).drop(columns="precip_mm")]).series
    assert (forcing.get_delays_s("precip_mm")[:2] / 3600).tolist() == [36, 2]
    assert forcing.latency_steps == {"precip_mm": 1}


def test_arrival_date_uses_forcing_timezone():
    forcing = make_weather(1)
    forcing["arrival_time"] = forcing.time.dt.strftime("%Y-%m-%d")
    for timezone in ("Asia/Kolkata", "-07:00", "Europe/Berlin"):
        [series] = read_forcing(forcing, Reading(timezone=timezone)).series
        assert not series.get_delays_s("precip_mm").any()


@pytest.mark.parametrize(
    ("arrival", "cause"), [("", "is empty"), ("1999-12-30", "is before the time of its row")]
)
def test_invalid_arrival_is_rejected_with_its_line(tmp_path, arrival, cause):
    forcing = make_weather(1)
    forcing["arrival_time"] = forcing.time.dt.strftime("%Y-%m-%d")
    forcing.loc[3, "arrival_time"] = arrival
    forcing.to_csv(tmp_path / "late.csv", index=False)
    with pytest.raises(InputError, match=rf"late.csv, line 5, column .?arrival_time.*{cause}"):
        read_forcing(tmp_path / "late.csv")


def test_forecasts_start_when_backfilled_history_arrives(fulda_forcing):
    go_live = fulda_forcing.time[1000]
    forcing = fulda_forcing.assign(arrival_time=fulda_forcing.time.clip(lower=go_live))
    assert read_forcing(forcing).series[0].latency_steps["precip_mm"] == 0
    assert run_hindcast(forcing=forcing).forecasts.issue_time.min() == go_live + DAY
    with pytest.raises(InputError, match="arrival_time"):
        run_hindcast(forcing=fulda_forcing.assign(arrival_time="2020-01-01"))
