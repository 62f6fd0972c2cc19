"""Replayed and issued forecasts share one ``ForecastSet``."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
from worlds import make_wet_world

import replaylib
from replaylib.forecasts.event_pairs import EventPairs
from replaylib.forecasts.forecast_set import UTC_TIMEZONE, ForecastSet, ModelForecasts
from replaylib.forecasts.observation_set import ObservationSet
from replaylib.forecasts.pairing import pair_forecasts
from replaylib.hindcast.catalogue import CatalogueEvent
from replaylib.hindcast.settings import HindcastSettings, SettingKeywords
from replaylib.hindcast.truth import SiteTruth
from replaylib.inputs.time_utils import DAY


def rain(known):
    """Predict from recent rainfall. The function name is the model name in the report."""
    return min(1.0, known["precip_mm"][-2:].max() / 40)


def test_pairing_matches_manual_calculation():
    event = CatalogueEvent(time="1970-01-05", site="A", hazard="runoff")
    truth = SiteTruth("A", "runoff", [event], period=(0, 8 * DAY))
    models = {
        "mine": ModelForecasts.from_values(np.array([0, 0.5, 1, 0.5, 1]), threshold=0.5),
        "even": ModelForecasts.from_values(np.full(5, 0.5), threshold=0.5),
    }
    issue_time = DAY * np.array([1, 2, 4, 5, 6])
    table = ForecastSet.from_horizon(
        sites=["A"], hazard="runoff", issue_time=issue_time, horizon_s=3 * DAY, models=models
    )
    paired = EventPairs.from_sites([(table, truth)], resamples=0, seed=0)
    np.testing.assert_array_equal(paired.outcome, [0, 1, 1, 0, np.nan])
    assert paired.n_unscored == 1
    skill = paired.compute_skill("mine", reference="even")
    assert skill.brier_improvement.value == 0.25 - 0.125
    assert skill.auc_improvement.value == 0.875 - 0.5


def make_forecasts(site, *, valid_end, period_s=DAY, cell_method="max"):
    valid_end = np.array(valid_end)
    return ForecastSet(
        sites=[site],
        site_index=np.zeros(len(valid_end), int),
        hazard=np.full(len(valid_end), ""),
        issue_time=valid_end - 2 * DAY,
        valid_start=valid_end - period_s,
        valid_end=valid_end,
        lead_s=np.full(len(valid_end), 2 * DAY),
        cell_method=cell_method,
        models={"mine": ModelForecasts.from_members(np.ones((len(valid_end), 1)))},
    )


HALF_DAY_OBSERVATIONS = ObservationSet.from_arrays(
    sites=["A", "B"],
    site_index=np.repeat([0, 1], 4),
    valid_end=np.tile(DAY // 2 * np.arange(1, 5), 2),
    period_s=DAY // 2,
    cell_method="mean",
    value=np.array([1, 3, np.nan, 5, 10, 20, 40, 30]),
    clock=UTC_TIMEZONE,
)


@pytest.mark.parametrize(
    ("cell_method", "expected"),
    [("max", [20, 40, 3]), ("min", [10, 30, 1]), ("sum", [30, 70, 4]), ("mean", [15, 35, 2])],
)
def test_cell_method_and_valid_period_determine_the_paired_observation(cell_method, expected):
    forecasts = ForecastSet.concat(
        [make_forecasts(site, valid_end=[DAY, 2 * DAY], cell_method=cell_method) for site in "BA"]
    )
    pairing = pair_forecasts(forecasts, HALF_DAY_OBSERVATIONS)
    assert pairing.table.site.tolist() == ["B", "B", "A"]
    assert pairing.observations.value[pairing.position].tolist() == expected
    assert pairing.unpaired == {"with an incomplete period": 1}


def test_each_period_length_is_paired_with_its_own_aggregate():
    forecasts = make_forecasts("B", valid_end=[DAY, 2 * DAY], period_s=np.array([DAY // 2, DAY]))
    pairing = pair_forecasts(replace(forecasts, cell_method="sum"), HALF_DAY_OBSERVATIONS)
    assert pairing.observations.value[pairing.position].tolist() == [20, 70]
    with pytest.raises(replaylib.InputError, match="no valid period is completely covered"):
        pair_forecasts(
            replace(forecasts, valid_start=forecasts.valid_end - 1), HALF_DAY_OBSERVATIONS
        )


def test_new_row_field_needs_only_its_declaration():
    @dataclass(frozen=True, eq=False, kw_only=True)
    class SeasonalForecastSet(ForecastSet):
        season: np.ndarray

    parts = [
        SeasonalForecastSet(**vars(make_forecasts(site, valid_end=[DAY, 2 * DAY])), season=season)
        for site, season in {"A": np.array([1, 2]), "B": np.array([3, 4])}.items()
    ]
    pairing = pair_forecasts(SeasonalForecastSet.concat(parts), HALF_DAY_OBSERVATIONS)
    assert pairing.table.season.tolist() == [1, 3, 4]


def test_replay_table_scores_equally_as_issued_forecasts():
    world = make_wet_world()
    replayed = replaylib.run_hindcast(**world, model=rain, warn_at=0.5)
    long_table = replayed.table.to_frame()
    assert list(long_table) == [
        "site",
        "hazard",
        "model",
        "issue_time",
        "lead_h",
        "member",
        "value",
    ]
    assert list(long_table.model.unique()[:4]) == [
        "rain",
        "calendar",
        "persistence",
        "perfect weather",
    ]
    archive = long_table[long_table.model == "rain"].rename(columns={"value": "probability"})
    issued = replaylib.run_hindcast(forecasts=archive, catalogue=world["catalogue"], warn_at=0.5)
    for score in ("auc", "event_auc", "brier", "lead_h", "severity_match", "false_alarm_ratio"):
        assert issued.tested.estimates[score] == replayed.tested.estimates[score]
    pd.testing.assert_frame_equal(issued.events, replayed.events)


def test_rival_names_do_not_overwrite_output_columns():
    names = ["site", "threshold", "days", "rain.cut", "rain.peak", "a b", "a_b"]
    rivals = {name: (lambda known, p=n / 10: p) for n, name in enumerate(names)}
    report = replaylib.run_hindcast(**make_wet_world(), model=rain, rivals=rivals)
    assert list(report.runs)[1:8] == names
    headers = ["model_site", "model_threshold", "days", "rain.cut", "rain.peak", "a_b", "model_a_b"]
    assert report.forecasts[headers].iloc[-1].tolist() == [n / 10 for n in range(7)]
    without_rivals = replaylib.run_hindcast(**make_wet_world(), model=rain)
    assert report.forecasts[list(without_rivals.forecasts)].equals(without_rivals.forecasts)
    assert report.events.equals(without_rivals.events)


def test_duplicate_rival_names_get_unique_suffixes():
    report = replaylib.run_hindcast(**make_wet_world(), model=rain, rivals=[rain, "calendar"])
    assert list(report.runs) == ["rain", "rain 2", "calendar", "persistence", "perfect weather"]
    report = replaylib.run_hindcast(**make_wet_world(), model=rain, rivals={"calendar": "always"})
    assert (report.forecasts.calendar_2 == 1).all()
    assert (report.forecasts.calendar < 1).all()


def test_setting_keywords_match_settings_fields():
    assert list(SettingKeywords.__annotations__) == list(HindcastSettings.model_fields)
