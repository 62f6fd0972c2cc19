"""``replaylib.fusion_example``: validation of the conditions, and one run for each seed."""

from collections.abc import Mapping
from typing import Never

import numpy as np

from replaylib.errors import require
from replaylib.inputs.yaml_file import validate_model
from replaylib.tracking.example.conditions import NOMINAL_CONDITIONS, FusionConditions
from replaylib.tracking.example.experiment_report import FusionExperiment
from replaylib.tracking.example.sensors import Feed

MAX_SEEDS = 10_000


def fusion_example(
    *,
    seed: int = 0,
    seeds: int = 1,
    miss_m: float = NOMINAL_CONDITIONS.miss_m,
    camera: bool = NOMINAL_CONDITIONS.camera,
    radar_model_scale: float = NOMINAL_CONDITIONS.radar_model_scale,
    altitude_noise_scale: float = NOMINAL_CONDITIONS.altitude_noise_scale,
    mislabel_rate: float = NOMINAL_CONDITIONS.mislabel_rate,
    bunched_clutter: bool = NOMINAL_CONDITIONS.bunched_clutter,
    dropped_feed: Feed | None = NOMINAL_CONDITIONS.dropped_feed,
    **other_conditions: Never,
) -> FusionExperiment:
    """Run a small fusion engine on synthetic sensors, and evaluate it like any other tracker.

    For 91 seconds, five feeds report a hostile drone, a friendly interceptor that crosses its path
    and a distant contact. The engine fuses the reports into tracks, which are evaluated by
    ``replaylib.tracks`` and ``replaylib.coverage``. The defaults are the nominal conditions. Change
    one to test whether the checks detect the fault.

    Args:
        seed: The seed of the first run.
        seeds: The number of runs, with consecutive seeds; at most 10,000.
        miss_m: The interceptor's closest approach to the drone, from 0 to 5,000 metres.
        camera: Whether a sixth feed gives the drone's position to 4 m.
        radar_model_scale: The ratio of the radar errors that the engine assumes to the true ones;
            from 0.01 to 100.
        altitude_noise_scale: The ratio of the true altitude errors to those that the engine
            assumes; from 0.01 to 100.
        mislabel_rate: The fraction of friend-or-foe labels that are wrong.
        bunched_clutter: Whether the radar's false plots all come from one small patch, where they
            corroborate each other.
        dropped_feed: A feed that sends nothing: ``precision``, ``c2``, ``long_range``, ``camera``,
            ``rf`` or ``plot``.
        **other_conditions: Any other name, as from a params file. Names are matched ignoring letter
            case and spaces; an unknown one is rejected, with the closest valid name.

    Returns:
        An experiment with the ``counts`` of anomalies in each run, the rate of ``clean_runs``,
        the ``coverage`` over all runs, and the ``first`` run with its ``reports``, ``tracks``,
        ``truth``, ``key`` and ``audit``. Its ``headline`` opens with a yes or a no, for which
        changed conditions are compared with the same seeds unchanged.

    Raises:
        InputError: If a condition is unknown or out of range.

    Example:
        An engine that assumes half the radars' true error is overconfident for the contact, which
        only the radars detect.

        >>> import replaylib
        >>> experiment = replaylib.fusion_example(radar_model_scale=0.5)
        >>> experiment.coverage.tracks["contact"].verdict
        'overconfident'
    """
    conditions = {
        "miss_m": miss_m,
        "camera": camera,
        "radar_model_scale": radar_model_scale,
        "altitude_noise_scale": altitude_noise_scale,
        "mislabel_rate": mislabel_rate,
        "bunched_clutter": bunched_clutter,
        "dropped_feed": dropped_feed,
    }
    validated_conditions = _validate_conditions(conditions, other_conditions)
    seeds_in_range = isinstance(seeds, int | np.integer) and 1 <= seeds <= MAX_SEEDS
    require(seeds_in_range, f"seeds must be 1 to {MAX_SEEDS:,}", seeds)
    seed_in_range = isinstance(seed, int | np.integer) and 0 <= seed < 2**32
    require(seed_in_range, "seed must be from 0 to 2**32 - 1", seed)

    return FusionExperiment.run_seeds(validated_conditions, range(seed, seed + seeds))


def _validate_conditions(
    conditions: Mapping[str, object], other_conditions: Mapping[str, object]
) -> FusionConditions:
    """Validate the non-default ``conditions``, so that ``Miss_M`` does not duplicate ``miss_m``."""
    overrides = {
        name: value
        for name, value in conditions.items()
        if value is not getattr(NOMINAL_CONDITIONS, name)
    }
    overrides.update(other_conditions)
    return validate_model(FusionConditions, overrides, location="conditions")
