"""Ensembles, quantiles and directions, tested against peer libraries and manual calculations."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scores
import xarray as xr
from scipy.stats import norm
from support import simulate_ar1

from replaylib import InputError, compare, crps, evaluate, quantile_score

LEVELS = np.array([0.05, 0.25, 0.5, 0.75, 0.95])


def make_keys(row_count, **columns):
    days = pd.date_range("2000-01-01", periods=row_count)
    return pd.DataFrame({"issue_time": days, "lead_h": 24, **columns})


def simulate_quantiles(row_count=60, seed=0):
    """Simulate observations, and reliable quantiles that know half of their variance."""
    signal, noise = np.random.default_rng(seed).normal(size=(2, row_count))
    return 50 + signal + noise, 50 + signal[:, None] + norm.ppf(LEVELS)


def to_wide(observed, values, headers):
    return make_keys(len(observed), observed=observed, **dict(zip(headers, values.T, strict=True)))


def to_long(observed, values, labels, header="member"):
    keys = ["issue_time", "lead_h", "observed"]
    return to_wide(observed, values, map(str, labels)).melt(keys, var_name=header)


# Quantiles


def test_quantile_scores_match_scoringrules_and_scores():
    import scoringrules  # A slow import: load it in one worker only.

    observed, quantiles = simulate_quantiles()
    expected = scoringrules.quantile_score(observed[:, None], quantiles, LEVELS).mean(axis=1)
    assert quantile_score(quantiles=quantiles, observed=observed, levels=LEVELS) == pytest.approx(
        expected
    )
    result = evaluate(to_long(observed, quantiles, LEVELS, "quantile"), resamples=0).to_dict()
    peer_losses = [
        scores.continuous.quantile_score(xr.DataArray(column), xr.DataArray(observed), level)
        for column, level in zip(quantiles.T, LEVELS, strict=True)
    ]
    assert result["quantile_score"] == pytest.approx(np.mean(peer_losses))
    # Equation 1 of Bracher et al. (2021), from the peer's interval scores.
    interval_terms = [
        level
        * scoringrules.interval_score(observed, quantiles[:, i], quantiles[:, -1 - i], 2 * level)
        for i, level in enumerate(LEVELS[:2])
    ]
    wis = (np.abs(observed - quantiles[:, 2]) / 2 + sum(interval_terms)) / 2.5
    assert result["wis"] == pytest.approx(wis.mean())
    is_inside = (quantiles[:, 0] <= observed) & (observed <= quantiles[:, -1])
    assert result["coverage_90"] == pytest.approx(is_inside.mean())
    assert (result["kind"], result["crps"]) == ("quantile", None)


@pytest.mark.parametrize(
    "labels",
    [
        ["q0.05", "q0.25", "q0.5", "q0.75", "q0.95"],
        ["P5", "P25", "median", "P75", "P95"],
        ["flow_q05", "flow_q25", "flow_q50", "flow_q75", "flow_q95"],
        ["q005", "q025", "q050", "q075", "q095"],
        ["X5.", "X25.", "X50.", "X75.", "X95."],
        ["5%", "25%", "50%", "75%", "95%"],
        ["q050", "q250", "q500", "q750", "q950"],
        ["0.05", "0.25", "0.5", "0.75", "0.95"],
    ],
)
def test_quantile_spellings_and_layouts_give_the_same_result(labels):
    observed, quantiles = simulate_quantiles()
    expected = quantile_score(quantiles=quantiles, observed=observed, levels=LEVELS).mean()
    values, labels = np.column_stack([quantiles, quantiles[:, 2]])[:, ::-1], ["mean", *labels[::-1]]
    for table in (to_wide(observed, values, labels), to_long(observed, values, labels)):
        report = evaluate(table, resamples=0)
        assert report.overall.quantile_score.value == pytest.approx(expected)
        assert [name.split()[-1] for name in report.unused] == ["mean"]


def test_quantile_axis_of_a_grid_may_be_in_per_cent_and_in_any_order():
    observed, quantiles = simulate_quantiles()
    axes = {"issue_time": make_keys(60).issue_time, "percentile": [95, 75, 50, 25, 5]}
    grid = xr.Dataset(
        {"value": xr.DataArray(quantiles[:, ::-1], axes), "observed": ("issue_time", observed)}
    )
    expected = quantile_score(quantiles=quantiles, observed=observed, levels=LEVELS).mean()
    assert evaluate(grid, lead_h=24).overall.quantile_score.value == pytest.approx(expected)


def test_reliable_quantiles_have_nominal_coverage_and_pit_with_ties_and_gaps():
    observed, quantiles = simulate_quantiles(6000)
    report = evaluate(to_long(observed, quantiles, LEVELS, "quantile"), resamples=100)
    assert report.verdict == "skill to 1 day"
    assert [report.overall.coverage(n)[0].value for n in (50, 90)] == pytest.approx(
        [0.5, 0.9], abs=0.02
    )
    # The climate is normal with variance 2, so its WIS at the same levels is known.
    expected = 2 * 2**0.5 * norm.pdf(norm.ppf(LEVELS)).mean()
    for name in ("climatology", "damped persistence"):
        assert report.overall.against(name).crps.value == pytest.approx(expected, rel=0.03)
    censored = to_long(observed.clip(49), quantiles.clip(49), LEVELS, "quantile")
    for table in (censored, censored.sample(frac=0.9, random_state=0)):
        scored = evaluate(table, resamples=0).overall
        assert scored.rank_histogram / scored.n == pytest.approx(np.diff([0, *LEVELS, 1]), abs=0.02)


@pytest.mark.parametrize("seed", range(3))
def test_quantiles_from_the_last_observation_alone_have_no_skill(seed):
    series = simulate_ar1(np.random.default_rng(seed), 1501, 0.7)
    spread = np.std(series[1:] - 0.7 * series[:-1])
    quantiles = 0.7 * series[:-1, None] + spread * norm.ppf(LEVELS)
    assert evaluate(to_long(series[1:], quantiles, LEVELS, "quantile")).find_skilful_leads() == []


def test_rivals_of_quantiles_are_scored_at_the_same_levels():
    observed, quantiles = simulate_quantiles(200)
    tested = to_long(observed, quantiles[:, 1:4], LEVELS[1:4], "quantile")
    members = to_long(observed, quantiles[:, [1, 1, 2, 3, 3]], range(5))
    rivals = {"more": to_long(observed, quantiles, LEVELS, "quantile"), "members": members}
    report = evaluate(tested, rivals=rivals, resamples=100)
    assert [report.overall.against(name).improvement.value for name in rivals] == [0, 0]
    worse = evaluate(tested.assign(value=tested.value + 2), resamples=100)
    assert "A is better" in compare(report, worse).headline
    with pytest.raises(InputError, match="test it, with the other as its rival"):
        evaluate(members, rivals=[tested])


def test_quantiles_reject_what_they_cannot_support():
    observed, quantiles = simulate_quantiles()
    with pytest.raises(InputError, match="probabilities of exceedance"):
        evaluate(to_long(observed, quantiles, LEVELS[::-1], "quantile"))
    with pytest.raises(InputError, match="no probability at a threshold"):
        evaluate(to_long(observed, quantiles, LEVELS, "quantile"), thresholds=50)
    with pytest.raises(InputError, match="quantiles cannot be aggregated"):
        evaluate(to_long(observed, quantiles, LEVELS, "quantile"), aggregate="2d")


# Members


@pytest.mark.parametrize(
    ("labels", "unused"),
    [
        (["m1", "m2", "m3", "mean", "spread"], ["mean", "spread"]),
        (["gec00", "gep01", "gep02", "geavg", "gespr"], ["geavg", "gespr"]),
        (["c00", "p01", "p02", "ens_min", "Std Dev"], ["ens_min", "Std Dev"]),
        (["m1", "m2", "m3", "p90", "max"], ["p90", "max"]),
        (["control", "m1", "m2", "p10", "p90"], ["p10", "p90"]),
    ],
)
def test_control_is_a_member_and_summaries_are_listed_as_unused(labels, unused):
    observed, values = simulate_quantiles()
    expected = crps(members=values[:, :3], observed=observed).mean()
    for table, prefix in (
        (to_wide(observed, values, labels), ""),
        (to_long(observed, values, labels), "member "),
    ):
        report = evaluate(table, resamples=0)
        assert report.overall.crps.value == pytest.approx(expected)
        assert sorted(report.to_dict()["unused"]) == sorted(prefix + name for name in unused)
        assert f"Not used: {report.unused[0]}" in report.headline


def test_reliable_ensembles_of_two_sizes_have_a_flat_rank_histogram():
    values = np.random.default_rng(0).normal(size=(4000, 52))
    values[::2, 12:] = np.nan
    table = to_wide(values[:, 0], values[:, 1:], [f"m{n}" for n in range(51)])
    histogram = evaluate(table, resamples=0).overall.rank_histogram
    assert histogram == pytest.approx(4000 / 12, rel=0.15)


def test_memory_follows_the_row_count_when_each_row_has_its_own_member_id():
    observed, members = simulate_quantiles(2000)
    table = to_long(observed, members, range(5)).assign(member=range(10_000))
    tracemalloc.start()
    actual = evaluate(table, resamples=0).overall.crps.value
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert actual == pytest.approx(crps(members=members, observed=observed).mean())
    assert peak_bytes < 40e6  # A column for each id would take 160 MB.


# Directions


def test_direction_errors_are_the_shorter_arc():
    table = make_keys(4, wind_direction=[355, 5, 355, 5], observed=[5, 355, 5, 355])
    scored = evaluate(table).overall
    assert (scored.mae.value, scored.crps.value, scored.bias.value) == pytest.approx((10, 10, 0))
    assert scored.nse.value is None
    assert evaluate(table, circular=False).overall.mae.value == 350
    # Both members are 170° off, and 20° apart: 170 - 20 / 4.
    opposite = make_keys(1, m1=170, m2=190, observed=0)
    assert evaluate(opposite, circular=True).overall.crps.value == pytest.approx(165)


def test_direction_scores_do_not_depend_on_where_north_is():
    values = np.degrees(np.random.default_rng(0).vonmises(0, 0.7, (1500, 10)))
    headers = [f"direction_{n}" for n in range(9)]
    north, east = (
        evaluate(
            to_wide((values[:, 0] + turn) % 360, (values[:, 1:] + turn) % 360, headers),
            resamples=100,
        )
        for turn in (0, 90)
    )
    assert north.overall.crps.value == pytest.approx(east.overall.crps.value)
    assert north.overall.rank_histogram == pytest.approx(east.overall.rank_histogram)
    assert north.overall.rank_histogram == pytest.approx(150, rel=0.25)
    climate = north.overall.against("climatology").crps.value
    assert climate == pytest.approx(east.overall.against("climatology").crps.value)
    assert climate == pytest.approx(north.overall.crps_fair.value, rel=0.03)
    assert north.verdict == "no skill shown"
