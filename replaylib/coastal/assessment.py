"""Scores, confidence and baseline comparisons for one scenario at its own time and location."""

from dataclasses import dataclass
from typing import Any, NamedTuple, TypedDict

from replaylib.coastal.conditions import compute_conditions
from replaylib.coastal.confidence import compute_confidence
from replaylib.coastal.engine import ScoreLayers
from replaylib.coastal.formatting import BaselineComparisonRecord
from replaylib.coastal.names import BANDS, SCORES, UNKNOWN_BAND
from replaylib.coastal.quiet_day import HISTORY_SCHEMA, compare_with_history, compare_with_quiet_day
from replaylib.coastal.rules import CoastalRules
from replaylib.coastal.scenario import Scenario
from replaylib.inputs.column_summary import ColumnSummary, summarize_columns
from replaylib.inputs.reading import Reading
from replaylib.inputs.schema import read_table
from replaylib.inputs.sources import TableSource


class BandedScore(NamedTuple):
    """A score, its band name, and the factors that sum to it."""

    value: float
    band: str
    factors: dict[str, float]


class BandExpectation(TypedDict):
    """The expected and the actual band of one score."""

    expected: str
    got: str
    met: bool


@dataclass(frozen=True, kw_only=True)
class ScenarioAssessment:
    """Numeric results of a scenario. ``scores`` and ``expectations`` are keyed by score name."""

    scenario: Scenario
    rules: CoastalRules
    region: str | None
    scores: dict[str, BandedScore]
    undecayed_warning: float
    expectations: dict[str, BandExpectation]
    confidence: dict[str, Any]
    quiet_day: BaselineComparisonRecord | None
    history: BaselineComparisonRecord | None
    history_columns: list[ColumnSummary]
    versions: dict[str, str]


def assess_scenario(
    scenario: Scenario, rules: CoastalRules, history: TableSource | None, reading: Reading | None
) -> ScenarioAssessment:
    """Score ``scenario``, and compare it with a quiet day and with ``history``, if given."""
    layers = ScoreLayers(rules, compute_conditions(scenario, rules))
    scores = {name: compute_banded_score(layers, name) for name in SCORES}
    has_warning = scores["warning"].band != UNKNOWN_BAND
    history_comparison, history_columns = None, []
    if history is not None:
        table = read_table(history, HISTORY_SCHEMA, reading)
        history_comparison = compare_with_history(layers, table)
        history_columns = summarize_columns(table)
    region_index = int(layers.conditions.region)
    return ScenarioAssessment(
        scenario=scenario,
        rules=rules,
        region=None if region_index == rules.no_region_index else rules.region_names[region_index],
        scores=scores,
        undecayed_warning=_compute_undecayed_warning(scenario, layers),
        expectations=_check_expectations(scenario, scores),
        confidence=compute_confidence(rules, layers.conditions),
        quiet_day=compare_with_quiet_day(layers) if has_warning else None,
        history=history_comparison if has_warning else None,
        history_columns=history_columns if has_warning else [],
        versions=get_versions(scenario, rules),
    )


def get_versions(scenario: Scenario, rules: CoastalRules) -> dict[str, str]:
    """Return the provenance of a result, by JSON key."""
    return {
        "model_version": f"coastal-rules-{rules.version}",
        "scoring_revision": rules.revision,
        "provider_stack_version": "scenario-files-1",  # There is no live provider.
        "replay_asset_version": scenario.sha256,
    }


def compute_banded_score(layers: ScoreLayers, name: str) -> BandedScore:
    """Return the score ``name`` from ``layers``, with its band and factors."""
    score = layers.get_score(name)
    band = BANDS[layers.rules.get_band_index(score.value)]
    return BandedScore(
        value=float(score.value),
        band=band if layers.conditions.has_input(name) else UNKNOWN_BAND,
        factors={factor: float(points) for factor, points in score.factors.items()},
    )


def _compute_undecayed_warning(scenario: Scenario, layers: ScoreLayers) -> float:
    """Compute the warning score with every unexpired signal at full weight."""
    if not scenario.signals and not scenario.biological_events:  # No other input decays.
        return float(layers.warning.value)
    undecayed = compute_conditions(scenario, layers.rules, decay=layers.rules.without_decay)
    return float(ScoreLayers(layers.rules, undecayed).warning.value)


def _check_expectations(
    scenario: Scenario, scores: dict[str, BandedScore]
) -> dict[str, BandExpectation]:
    expected_bands = {
        "warning": scenario.expected_warning_band,
        "surveillance_priority": scenario.expected_surveillance_band,
    }
    return {
        name: BandExpectation(expected=band, got=scores[name].band, met=band == scores[name].band)
        for name, band in expected_bands.items()
        if band is not None
    }
