import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import ndtr
from sklearn import metrics
from sklearn.isotonic import IsotonicRegression
from support import call_cli, call_cli_json, quick_settings, simulate_ar1

from replaylib import InputError, skill
from replaylib.stats.bootstrap import Resampler
from replaylib.stats.outcome_counts import OutcomeCounts
from replaylib.stats.ranking import count_concordant_pairs
from replaylib.stats.serial_correlation import estimate_correlation_time

approx = pytest.approx
forecast_outcome_pairs = st.lists(
    st.tuples(st.integers(1, 19), st.booleans()), min_size=2, max_size=80
).filter(lambda pairs: len({outcome for _, outcome in pairs}) == 2)


def test_tampere_scores_match_published_values(reference):
    data = pd.read_csv(reference / "tampere_2003.csv")
    p, y = (1 - data.p24_cat0).round(1), (data.obs > 0.2).where(data.obs.notna())
    report = skill(probability=p, outcome=y, bins=100)
    assert (report.n, report.n_dropped) == (346, 19)
    bins = report.reliability.query("n > 0")
    actual = [
        report.brier.value,
        np.average((bins.mean_forecast - bins.frequency) ** 2, weights=bins.n),
        np.average((bins.frequency - report.n_events / report.n) ** 2, weights=bins.n),
        report.unc.value,
        report.brier_skill.value,
    ]
    assert actual == approx([0.144, 0.025, 0.060, 0.179, 0.194], abs=5e-4)
    assert report.auc.value == approx(0.8567, abs=5e-5)


@pytest.mark.parametrize(
    ("model", "published"),
    {
        "NOAA": [0.144, 0.006, 0.073, 0.211],
        "SIDC": [0.172, 0.014, 0.053, 0.211],
        "ASSA": [0.184, 0.007, 0.035, 0.211],
        "MCSTAT": [0.193, 0.034, 0.052, 0.211],
    }.items(),
)
def test_solar_flare_decomposition_matches_published_values(reference, model, published):
    result = skill(reference / "solar_flares.csv", probability=model, outcome="y").to_dict()
    assert [result[name] for name in ("brier", "mcb", "dsc", "unc")] == approx(published, abs=5e-4)


def test_cli_asah_auc_matches_published_interval(reference):
    result = call_cli_json(
        "skill", reference / "asah.csv", "--score=ndka", "--outcome=outcome", "--event=Poor"
    )
    assert result["auc"] == approx(0.611957995)
    assert result["auc_interval"] == approx([0.501245, 0.722671], abs=1e-6)
    assert result["brier"] is None
    assert "probabilities" in result["brier_reason"]


@quick_settings
@given(forecast_outcome_pairs)
def test_scores_match_scikit_learn(pairs):
    p, y = np.array(pairs).T / [[20], [1]]
    report = skill(probability=p, outcome=y, threshold=0.5, resamples=0)
    assert report.auc.value == approx(metrics.roc_auc_score(y, p))
    assert np.trapezoid(report.roc.detection, report.roc.false_alarm_rate) == approx(
        report.auc.value
    )
    assert report.brier.value == approx(metrics.brier_score_loss(y, p))
    assert report.log_score.value == approx(metrics.log_loss(y, p))
    assert report.mcb.value - report.dsc.value + report.unc.value == approx(report.brier.value)
    peer, grid = IsotonicRegression(out_of_bounds="clip").fit(p, y), np.linspace(0, 1, 41)
    assert report.isotonic(grid) == approx(peer.predict(grid))
    assert report.contingency.heidke.value == approx(metrics.cohen_kappa_score(y, p >= 0.5))


@pytest.mark.parametrize(("n", "blocks", "digits"), [(40, None, 1), (6000, None, 4), (3000, 7, 2)])
def test_each_resample_equals_weighted_auc(n, blocks, digits):
    rng = np.random.default_rng(1)
    p = rng.random(n).round(digits)
    y = rng.random(n) < p
    resampler = Resampler(n, blocks=blocks and rng.integers(blocks, size=n), resamples=100)
    tally = OutcomeCounts.from_forecasts(forecast=p, outcome=y)
    concordant = count_concordant_pairs(
        forecast=p, outcome=y, outcome_counts=tally, resampler=resampler
    )
    pairs = resampler.compute_totals(y) * resampler.compute_totals(~y)
    for index, weights in enumerate(resampler.weights[:5]):
        peer = metrics.roc_auc_score(y, p, sample_weight=weights[resampler.unit_indices])
        assert concordant[index] / pairs[index] == approx(peer)


def test_finley_contingency_scores_match_published_values():
    """Finley's 1884 table, as scored in Murphy (1996), "The Finley affair"."""
    p, y = np.repeat([[1, 1], [1, 0], [0, 1], [0, 0]], [28, 72, 23, 2680], axis=0).T
    result = skill(probability=p, outcome=y, threshold=0.5).to_dict()
    names = ["detection", "false_alarm_ratio", "false_alarm_rate", "csi", "peirce", "heidke"]
    assert [result[n] for n in names] == approx([0.549, 0.72, 0.026, 0.228, 0.523, 0.355], abs=5e-4)
    assert result["log_score"] is None
    assert "95 of the rows" in result["log_score_reason"]


def test_cost_loss_value_matches_manual_calculation():
    value = skill(probability=[0.1, 0.3, 0.3, 0.9], outcome=[0, 0, 1, 1]).cost_loss
    # At 0.2: always acting costs 0.8, the forecast 0.6, and a perfect one 0.4.
    assert value.set_index("cost_loss_ratio").value[0.2] == approx(0.5)


def test_auc_is_undefined_without_events():
    report = skill(probability=[0.1, 0.1], outcome=[0, 0])
    assert report.auc.value is None
    assert "no events" in report.auc.reason
    assert report.brier.value == approx(0.01)


def test_resamples_without_event_are_counted():
    report = skill(
        probability=np.arange(20) / 20, outcome=np.arange(20) == 12, auc_method="bootstrap"
    )
    assert report.resamples_without_event == approx(1000 * 0.95**20, abs=45)
    assert f"{report.resamples_without_event} of 1,000 resamples not scored" in report.auc.method
    assert report.auc.interval is None
    assert report.auc.reason == "an interval needs 5 independent events, not 1"


def test_auc_is_scale_invariant_and_probabilities_are_range_checked():
    assert skill(probability=[0.001, 0.002], outcome=[0, 1]).auc.value == 1
    assert skill(score=[2, 3, 4, 5], outcome=[0, 0, 1, 1]).auc.value == 1
    with pytest.raises(InputError, match=r"row 1, column probability: '2' is outside 0 to 1"):
        skill(probability=[2, 3, 4, 5], outcome=[0, 0, 1, 1])


def test_report_names_reference_forecast():
    inputs = {"probability": [0.1] * 4, "outcome": [0, 0, 0, 1]}
    sample, constant = skill(**inputs), skill(**inputs, reference=0.1)
    assert (sample.brier_skill.value, constant.brier_skill.value) == approx((-0.12, 0))
    assert "sample" in sample.to_dict()["reference"]
    assert "0.1" in constant.to_dict()["reference"]


def test_reliability_table_keeps_all_rows_and_empty_bins():
    assert list(skill(probability=[0.9, 0.8, 0.2], outcome=[1, 1, 0], bins=3).reliability.n) == [
        1,
        0,
        2,
    ]
    for dtype in (float, np.float32):
        p = np.array([0, 0.3, 0.6, 0.7, 1], dtype)
        counts = skill(probability=p, outcome=[0, 0, 1, 1, 1]).reliability.n
        assert np.flatnonzero(counts).tolist() == [0, 3, 6, 7, 9]


def test_isotonic_fit_clips_and_inflates_in_sample_auc():
    assert skill(probability=[0, 0.1, 0.3, 0.4], outcome=[0, 0, 1, 1]).isotonic(0.5) == 1
    p, y = np.array([0.1, 0.2, 0.3, 0.4]), [0, 1, 0, 1]
    report = skill(probability=p, outcome=y)
    assert (report.auc.value, skill(probability=report.isotonic(p), outcome=y).auc.value) == (
        0.75,
        0.875,
    )


def test_duplicated_rows_do_not_shrink_block_interval():
    rng = np.random.default_rng(0)
    p = rng.random(80)
    inputs = {"probability": p, "outcome": rng.random(80) < p, "blocks": np.arange(80)}
    original, duplicated = skill(**inputs), skill(**{k: v.repeat(24) for k, v in inputs.items()})
    assert duplicated.auc.interval == approx(original.auc.interval)
    assert duplicated.brier.interval == approx(original.brier.interval)
    assert duplicated.reliability.low.to_numpy() == approx(original.reliability.low, abs=0.05)


def test_improvement_over_identical_reference_is_zero():
    p = np.random.default_rng(0).random(1500)
    report = skill(probability=p, reference=p.copy(), outcome=p + np.roll(p, 1) > 1)
    assert report.brier_improvement.interval == report.auc_improvement.interval == (0, 0)


def test_duplicate_and_incomplete_rows_are_dropped_and_conflicts_rejected(tmp_path):
    file = tmp_path / "f.csv"
    file.write_text("site,t,p,y\nA,1,.2,0\nB,1,.7,1\nA,2,,1\nA,1,.2,0\n")
    report = skill(file, probability="p", outcome="y", time="t")
    assert (report.n, report.dropped) == (2, {"incomplete": 1, "repeated": 1})
    file.write_text("site,t,p,y\nA,1,.2,0\nB,1,.7,1\n\nA,1,.3,0\n")
    stderr = call_cli("skill", file, "--probability=p", "--outcome=y", "--time=t", expect=2).stderr
    assert "line 2 and line 5" in stderr


def test_series_align_by_index_and_unpaired_rows_are_counted():
    report = skill(
        probability=pd.Series({"a": 0.9, "b": 0.1, "c": 0.5}), outcome=pd.Series({"b": 0, "a": 1})
    )
    assert (report.auc.value, report.n_dropped) == (1, 1)


def test_false_alarm_ratio_is_undefined_without_warnings():
    table = skill(probability=[0.1] * 4, outcome=[0, 1, 0, 1], threshold=0.5).contingency
    assert (table.detection.value, table.false_alarm_ratio.value) == (0, None)


def test_group_scores_equal_separate_calls():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(
        {"p": rng.random(300), "y": rng.integers(2, size=300), "g": rng.choice(list("abc"), 300)}
    )
    report = skill(data, probability="p", outcome="y", by="g")
    for name, group_rows in data.groupby("g"):
        separate = skill(group_rows, probability="p", outcome="y")
        assert (report.groups[name].auc, report.groups[name].brier) == (
            separate.auc,
            separate.brier,
        )


def test_correlation_time_matches_ar1_theory():
    assert estimate_correlation_time(
        simulate_ar1(np.random.default_rng(0), 200_000, 0.8)
    ) == approx(9, rel=0.1)


def test_intervals_cover_95_percent_on_autocorrelated_data():
    def draw_sample(rng, n):
        signal, noise = simulate_ar1(rng, (2, n), 0.9)
        return {"probability": ndtr(signal - 0.7), "outcome": signal + noise > 0.7}

    rng, run_count = np.random.default_rng(0), 400
    truth = skill(**draw_sample(rng, 2_000_000), resamples=0)
    covered = np.zeros(3)
    for seed in range(run_count):
        data = draw_sample(rng, 3000)
        blocked, naive = skill(**data, time=np.arange(3000), seed=seed), skill(**data, resamples=0)
        pairs = [(blocked.auc, truth.auc), (blocked.brier, truth.brier), (naive.auc, truth.auc)]
        covered += [
            actual.interval[0] <= expected.value <= actual.interval[1] for actual, expected in pairs
        ]
    assert covered[:2] / run_count == approx([0.95, 0.95], abs=0.035)
    assert covered[2] / run_count < 0.7


def test_grouped_bootstrap_interval_width_matches_delong():
    rng = np.random.default_rng(0)
    p = np.sort(rng.random(50_000))
    inputs = {"probability": p, "outcome": rng.random(len(p)) < p}
    widths = [np.diff(skill(**inputs, auc_method=m).auc.interval) for m in ("bootstrap", "delong")]
    assert widths[0] == approx(widths[1], rel=0.1)


@pytest.mark.parametrize(
    "options", [{"resamples": 10**9}, {"bins": 0}, {"threshold": 30}, {"seed": -1}]
)
def test_invalid_option_error_names_option(options):
    with pytest.raises(InputError, match=next(iter(options))):
        skill(probability=[0.1, 0.9], outcome=[0, 1], **options)
