"""Tracks whose timestamps and ids differ from the truth's."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.tracking import generate_scene
from replaylib import InputError, coverage, tracks

approx = pytest.approx
TIMES_10_HZ = np.arange(991) / 10


def make_parallel_tracks(times, y_offsets=(0, 200), names="ab", speed=10):
    """Build objects on parallel lines. ``times`` is shared, or a list with one array per object."""
    times_by_object = times if isinstance(times, list) else [times] * len(y_offsets)
    parts = zip(names, times_by_object, y_offsets, strict=False)
    return pd.concat(
        [
            pd.DataFrame({"time": t, "id": name, "x": speed * t, "y": 1.0 * y})
            for name, t, y in parts
        ],
        ignore_index=True,
    )


def add_noise(table, sigma=3.0, seed=0, stated_sigma=None):
    errors = np.random.default_rng(seed).normal(0, sigma, (2, len(table)))
    return table.assign(x=table.x + errors[0], y=table.y + errors[1], sigma=stated_sigma or sigma)


def make_scan_schedules():
    rng = np.random.default_rng(0)
    seconds = np.arange(99.0)
    return {
        "slower": np.arange(100.0),
        "out of step": seconds + 0.05,
        "faster": np.arange(2971) / 30,
        "thirty a second, to the millisecond": (np.arange(2971) / 30).round(3),
        "jittery": seconds + 0.5 + rng.uniform(-0.1, 0.1, 99),
        "at random": np.sort(rng.uniform(0, 99, 300)),
        "a few extra updates": np.union1d(np.arange(100.0), seconds[::20] + 0.01),
        "each track at its own time": [seconds + 0.1, seconds + 0.85],
    }


@pytest.mark.parametrize("clock", make_scan_schedules())
@pytest.mark.parametrize("truth_times", [TIMES_10_HZ, np.arange(100.0)])
def test_exact_tracks_score_perfectly_on_any_schedule(clock, truth_times):
    audit = tracks(
        make_parallel_tracks(make_scan_schedules()[clock], names="71"),
        make_parallel_tracks(truth_times),
        cutoff=2,
    )
    assert [audit.mota, audit.idf1, audit.hota, audit.ospa] == approx([1, 1, 1, 0], abs=1e-4)


def test_staggered_scans_are_grouped_by_rotation():
    phases, y_offsets = np.arange(40) / 40, 100 * np.arange(40)
    estimates = make_parallel_tracks(
        [np.arange(50) + phase for phase in phases], y_offsets, range(40), speed=300
    )
    truth = make_parallel_tracks(TIMES_10_HZ[:501], y_offsets, range(40), speed=300)
    audit = tracks(estimates, truth, cutoff=5)
    assert (len(audit.times), audit.mota) == (50, 1)
    assert tracks(estimates[estimates.time // 1 != 20], truth, cutoff=5).mota == approx(49 / 50)


def test_track_rows_within_one_step_of_truth_ends_are_dropped():
    estimates = make_parallel_tracks([np.arange(5, 400) / 10, np.arange(203, 700) / 10])
    audit = tracks(
        estimates, make_parallel_tracks([np.arange(1.0, 40), np.arange(21.0, 70)]), cutoff=2
    )
    assert (audit.mota, audit.tracks.dropped) == (1, {"beyond_the_truth": 5 + 9 + 7 + 9})
    overlong_track = make_parallel_tracks([np.arange(10, 450) / 10], y_offsets=[0])
    assert (
        tracks(overlong_track, make_parallel_tracks([np.arange(1.0, 40)], [0]), cutoff=2).counts[
            "false track"
        ]
        == 50
    )


@pytest.mark.parametrize(
    "has_scan",
    [
        np.arange(100) % 3 > 0,
        np.arange(100) % 20 < 5,
        np.arange(100) < 40,
        np.arange(100) >= 40,
        np.abs(np.arange(100) - 50) > 30,
        np.random.default_rng(1).random(100) < 0.5,
        np.random.default_rng(2).random(100) < 0.15,
    ],
)
def test_skipped_scan_counts_as_miss(has_scan):
    for truth_times in (TIMES_10_HZ, np.arange(100.0)):
        audit = tracks(
            make_parallel_tracks(np.arange(100.0)[has_scan]),
            make_parallel_tracks(truth_times),
            cutoff=5,
        )
        assert (len(audit.times), audit.mota) == (100, approx(has_scan.mean()))


def test_outage_of_irregular_tracker_counts_as_misses():
    times = np.sort(np.random.default_rng(0).uniform(0, 99, 600))
    audit = tracks(
        make_parallel_tracks(times[(times < 30) | (times > 60)]),
        make_parallel_tracks(TIMES_10_HZ),
        cutoff=5,
    )
    assert audit.mota == approx(0.7, abs=0.03)
    assert "no regular scan" in audit.headline


def test_skipped_scans_are_detected_despite_jitter():
    rng = np.random.default_rng(0)
    has_scan = rng.random(990) < 0.26
    times = (np.arange(990) + 0.5 + rng.normal(0, 0.15, 990))[has_scan]
    audit = tracks(
        make_parallel_tracks(np.sort(times)), make_parallel_tracks(np.arange(991.0)), cutoff=5
    )
    assert audit.mota == approx(has_scan.mean(), abs=0.02)
    assert (
        tracks(
            make_parallel_tracks(np.array([0, 1.5, 99])),
            make_parallel_tracks(TIMES_10_HZ),
            cutoff=5,
        ).mota
        < 0.1
    )


@pytest.mark.parametrize(
    "times",
    [
        np.union1d(np.arange(100.0), np.arange(99) + 0.2),
        np.union1d(np.arange(100.0), (np.arange(141) * 0.7).round(1)),
        [TIMES_10_HZ, np.arange(100.0)],
    ],
)
def test_mixed_rates_require_scan_interval(times):
    with pytest.raises(InputError, match="the scan interval is ambiguous"):
        tracks(make_parallel_tracks(times), make_parallel_tracks(TIMES_10_HZ), cutoff=2)
    assert (
        tracks(
            make_parallel_tracks(times),
            make_parallel_tracks(TIMES_10_HZ),
            cutoff=2,
            scan_interval=1,
        ).mota
        == 1
    )
    assert coverage(
        add_noise(make_parallel_tracks(times)), truth=make_parallel_tracks(TIMES_10_HZ)
    ).n == len(make_parallel_tracks(times))


@pytest.mark.parametrize("seed", range(3))
def test_staggered_scans_count_misses_and_clutter(seed):
    rng = np.random.default_rng(seed)
    complete_tracks = make_parallel_tracks([np.arange(250) * 4 + 0.5, np.arange(250) * 4 + 2.5])
    estimates = complete_tracks[
        (rng.random(500) < 0.66) | (complete_tracks.time < 4) | (complete_tracks.time > 996)
    ]
    truth = make_parallel_tracks(np.arange(1001.0))
    assert tracks(estimates, truth, cutoff=5).mota == approx(len(estimates) / 500)
    clutter = pd.DataFrame({"time": rng.uniform(1, 998, 600), "id": range(600), "x": 0, "y": 900})
    counts = tracks(
        pd.concat([complete_tracks, clutter.astype({"id": str})]), truth, cutoff=5
    ).counts
    assert counts["missed object"] <= 2
    assert counts["false track"] == 600


def test_variable_rate_and_irregular_truth_is_interpolated():
    estimates = make_parallel_tracks(np.arange(1, 98) + 0.55)
    random_times = np.append(np.random.default_rng(0).uniform(0, 99, 200), [0, 99])
    for times in (np.append(TIMES_10_HZ[:500], np.arange(50.0, 100)), np.sort(random_times)):
        assert tracks(estimates, make_parallel_tracks(times), cutoff=2).counts["false track"] == 0
    audit = tracks(
        estimates, make_parallel_tracks(TIMES_10_HZ[np.abs(TIMES_10_HZ - 50) > 5]), cutoff=2
    )
    assert (audit.counts["false track"], audit.n_truth_gaps) == (20, 2)


def test_timing_options_override_inferred_clock():
    estimates, truth = (
        make_parallel_tracks(np.arange(0.0, 100, 2)),
        make_parallel_tracks(np.arange(100.0)),
    )
    assert tracks(estimates, truth, cutoff=5).mota == 1
    assert tracks(estimates, truth, cutoff=5, scan_interval=1).mota == 0.5
    assert tracks(estimates, truth, cutoff=5, same_clock=True).mota == 0.5
    as_frames = [table.rename(columns={"time": "frame"}) for table in (estimates, truth)]
    assert tracks(*as_frames, cutoff=5).mota == 0.5
    late = estimates.assign(time=estimates.time + 1000)
    assert tracks(late, truth, cutoff=5, time_offset=-1000).mota == 1
    with pytest.raises(InputError, match="do not overlap in time"):
        tracks(late, truth, cutoff=5)
    with pytest.raises(InputError, match="skipped over 10,000,000 scans"):
        tracks(estimates, truth, cutoff=5, scan_interval=1e-6)


def test_two_distant_timestamps_do_not_define_scan_interval():
    assert tracks(
        make_parallel_tracks(np.array([0.0, 99])), make_parallel_tracks(np.arange(100.0)), cutoff=5
    ).mota == approx(0.02)


def test_truth_objects_may_have_different_rates():
    truth = make_parallel_tracks([TIMES_10_HZ, np.arange(100.0)])
    assert tracks(make_parallel_tracks(np.arange(99) + 0.55), truth, cutoff=2).mota == 1


@pytest.mark.parametrize("names", ["ab", "ba"])
def test_most_recently_matched_object_keeps_track(names):
    a, b = names
    columns = ["time", "id", "x", "y"]
    truth = [(0, a, 0, 0), (1, b, 0, 0), (2, a, 1, 0), (2, b, -4, 0)]
    estimates = [(0, "T", 0, 0), (1, "T", 0, 0), (2, "T", 0, 0), (2, "U", 5, 0)]
    for step in (1, -1):
        audit = tracks(
            *(pd.DataFrame(rows[::step], columns=columns) for rows in (estimates, truth)), cutoff=5
        )
        assert audit.anomalies[["anomaly", "track", "object"]].to_numpy().tolist() == [
            ["identity switch", "U", a]
        ]


def permute_ids_and_rows(table, seed):
    """Return ``table`` with permuted ids and shuffled rows."""
    rng = np.random.default_rng(seed)
    names = dict(zip(table.id.unique(), rng.permutation(table.id.nunique()), strict=True))
    return table.assign(id=table.id.map(names)).sample(frac=1, random_state=seed)


@pytest.mark.parametrize("seed", range(10))
def test_scores_are_invariant_to_ids_and_row_order(seed):
    # On a coarse grid, many distances tie.
    data = [
        t.assign(x=t.x % 100 // 20, y=t.y % 100 // 20, sigma=0.5)
        for t in generate_scene(8, 40, seed)
    ]
    permuted = [permute_ids_and_rows(table, seed) for table in data]
    assert tracks(*data, cutoff=2).scores == tracks(*permuted, cutoff=2).scores
    original_report, permuted_report = (
        coverage(estimates, truth=truth) for estimates, truth in (data, permuted)
    )
    assert (original_report.anees, original_report.test.n_effective) == (
        permuted_report.anees,
        permuted_report.test.n_effective,
    )


# Coverage


@pytest.mark.parametrize("names", ["12", "ba"])
@pytest.mark.parametrize("clock", ["out of step", "at random", "each track at its own time"])
def test_consistent_tracker_passes_with_ids_unlike_truth(names, clock):
    estimates = add_noise(make_parallel_tracks(make_scan_schedules()[clock], names=names))
    report = coverage(estimates, truth=make_parallel_tracks(TIMES_10_HZ))
    expected = coverage(
        estimates.assign(truth_x=10 * estimates.time, truth_y=200 * (estimates.y > 100))
    )
    assert (report.n, report.anees) == (len(estimates), approx(expected.anees))
    assert report.verdict == "consistent"


@pytest.mark.parametrize("seed", range(5))
def test_close_objects_do_not_bias_anees_low(seed):
    truth = make_parallel_tracks(np.arange(300.0), y_offsets=(0, 4, 8), names="abc")
    estimates = add_noise(truth, seed=seed)
    by_id = coverage(estimates, truth=truth, pair_by="id")
    assert coverage(permute_ids_and_rows(estimates, seed), truth=truth).anees == approx(
        by_id.anees, rel=0.01
    )


@pytest.mark.parametrize("fault", ["outliers", "renamed outliers", "a lost track", "a tiny sigma"])
def test_rows_outside_gate_are_still_associated(fault):
    truth = make_parallel_tracks(np.arange(100.0))
    estimates = add_noise(truth, stated_sigma=0.01 if fault == "a tiny sigma" else None)
    is_corrupted = estimates.id == "b" if fault == "a lost track" else estimates.index % 10 == 3
    if fault != "a tiny sigma":
        estimates.loc[is_corrupted, "x"] += 5000
    expected = coverage(estimates, truth=truth, pair_by="id")
    if fault == "renamed outliers":
        estimates.loc[is_corrupted, "id"] = estimates.index[is_corrupted].astype(str)
    report = coverage(estimates, truth=truth)
    assert (report.n, report.verdict) == (200, "overconfident")
    assert report.anees == approx(expected.anees, rel=0.01)
    assert report.n_astray >= 20


def test_outlier_is_not_reassigned_to_nearer_object():
    truth = make_parallel_tracks(np.arange(100.0))
    estimates = add_noise(truth)
    estimates.loc[5, "y"] = 212
    assert coverage(estimates, truth=truth).distances.max() == approx(212, abs=1)


def test_association_handles_swapped_track_ids():
    truth = make_parallel_tracks(np.arange(100.0))
    estimates = add_noise(truth)
    swapped = estimates.assign(
        id=estimates.id.where(estimates.time < 50, estimates.id.map({"a": "b", "b": "a"}))
    )
    assert coverage(swapped, truth=truth).anees == approx(coverage(estimates, truth=truth).anees)


def test_false_track_is_counted_and_makes_verdict_inconclusive():
    truth = make_parallel_tracks(np.arange(100.0))
    report = coverage(
        add_noise(make_parallel_tracks(np.arange(100.0), (0, 200, 900), "abc")), truth=truth
    )
    assert (report.dropped["false_track"], report.unchecked_tracks) == (100, ("c",))
    assert report.verdict == "inconclusive"


def test_false_track_is_not_associated_with_missed_object():
    estimates = add_noise(make_parallel_tracks([np.arange(0.0, 100, 2), np.arange(100.0)]))
    report = coverage(estimates, truth=make_parallel_tracks(np.arange(100.0), [0]))
    assert (report.n, report.dropped["false_track"]) == (50, 100)


def test_rows_in_truth_gap_are_not_associated_with_other_object():
    truth = make_parallel_tracks([np.arange(50.0), np.arange(100.0)])
    report = coverage(
        add_noise(make_parallel_tracks([np.arange(100.0), np.arange(50.0)])), truth=truth
    )
    assert (report.n, report.dropped) == (100, {"unmatched": 50})
