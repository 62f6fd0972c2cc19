"""Paired forecasts and observations of a quantity, scored by lead and by site."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from replaylib.errors import require
from replaylib.forecasts.forecast_set import ForecastSet
from replaylib.forecasts.observation_set import ObservationSet
from replaylib.forecasts.quantities.baselines import BaselineScorer
from replaylib.forecasts.quantities.peak_matching import match_peaks
from replaylib.forecasts.quantities.reference_forecasts import (
    BASELINES,
    CLIMATOLOGY,
    DAMPED_PERSISTENCE,
    BaselineScores,
)
from replaylib.forecasts.quantities.rival_scores import Group, RivalScorer, split_rows
from replaylib.forecasts.quantities.scores import QuantityScores
from replaylib.forecasts.quantities.time_shift import TimeShift, detect_time_shift
from replaylib.forecasts.score_table import ScoreTable
from replaylib.forecasts.scorecard import PairedSkill, Scorecard, estimate_paired_skill
from replaylib.forecasts.strata import Strata, select_blocks
from replaylib.forecasts.stratum_keys import KeyColumn, StratumKey
from replaylib.forecasts.time_scale import TimeScale
from replaylib.forecasts.totals import Totals, compute_per_case_scores
from replaylib.inputs import time_utils
from replaylib.inputs.column_summary import ColumnSummary
from replaylib.results.serialization import to_jsonable
from replaylib.stats.bootstrap import Resampler
from replaylib.stats.ensembles import EnsembleSummary, compute_quantiles, compute_tail_crps
from replaylib.stats.estimate import CONFIDENCE_LEVEL, flatten_estimates
from replaylib.stats.exceedance import Operator
from replaylib.stats.indexing import sort_into_groups
from replaylib.stats.metrics import Output
from replaylib.stats.peaks import PeakErrors
from replaylib.stats.quantiles import summarize_quantiles
from replaylib.stats.serial_correlation import assign_time_blocks

MIN_ISSUES_FOR_VERDICT = 30
SIGNIFICANCE_LEVEL = (1 - CONFIDENCE_LEVEL) / 2  # One-sided, like an interval that is above 0.


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Evaluation:
    """Forecast-observation pairs and their lazily computed scores.

    Attributes:
        table: the forecasts that have an observation. Each model has a column for each member,
            and a rival has NaN where it gave no forecast.
        observations: the whole observed record.
        position: each forecast's index in ``observations``.
        thresholds: each threshold's value for each forecast, by its name.
        operators: each threshold's comparison, by its name; by default ``>=``.
        water_year_starts: for each return period, the day on which each site's years start.
        level_names: the levels that the thresholds delimit, if they ascend at every site.
        unit: the unit of the values, if known.
        unpaired: the number of forecasts excluded from ``table``, by reason.
        resamples: the number of bootstrap resamples per interval.
        seed: the bootstrap seed.
        times_are_sure: whether both inputs come from one replay, which skips shift detection.
        read: how each input column was parsed.
        time_scales: what the ``forecast`` and the ``observed`` values were before pairing.
        unused: the numeric columns and labelled rows of the inputs that are not scored.
        stratum_keys, key_columns: the keys of ``by``, and each forecast's labels.
    """

    table: ForecastSet
    observations: ObservationSet
    position: np.ndarray
    thresholds: Mapping[str, np.ndarray] = field(default_factory=dict)
    operators: Mapping[str, Operator] = field(default_factory=dict)
    water_year_starts: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    level_names: Sequence[str] = ()
    unit: str = ""
    unpaired: Mapping[str, int] = field(default_factory=dict)
    resamples: int = 1000
    seed: int = 0
    times_are_sure: bool = False
    read: Sequence[ColumnSummary] = ()
    time_scales: Mapping[str, TimeScale] = field(default_factory=dict)
    unused: Sequence[str] = ()
    stratum_keys: Sequence[StratumKey] = ()
    key_columns: Mapping[str, KeyColumn] = field(default_factory=dict)
    _summaries: dict[str, EnsembleSummary | BaselineScores] = field(
        default_factory=dict, init=False
    )
    _tail_crps: dict[str, np.ndarray] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        _ = self.strata  # Rejects invalid keys at once. Their scores stay lazy.

    @property
    def n(self) -> int:
        """The number of forecasts scored: one for each site, issue time and lead."""
        return len(self.table)

    @property
    def n_unpaired(self) -> int:
        """The number of forecasts that could not be scored."""
        return sum(self.unpaired.values())

    @cached_property
    def observed(self) -> np.ndarray:
        return self.observations.value[self.position]

    @property
    def site(self) -> np.ndarray:
        """The site index of each forecast."""
        return self.table.site_index

    @property
    def is_circular(self) -> bool:
        """Whether the values are directions in degrees."""
        return self.observations.is_circular

    @cached_property
    def quantile_levels(self) -> np.ndarray:
        """The levels of quantile forecasts; empty for any other kind."""
        return np.array(self.table.tested.quantile_levels)

    @property
    def main_score(self) -> str:
        """The name of the score that decides the verdict: ``crps``, or ``wis`` for quantiles."""
        return "wis" if len(self.quantile_levels) else "crps"

    @property
    def issue_time(self) -> np.ndarray:
        return self.table.issue_time

    @property
    def rivals(self) -> list[str]:
        """The other systems, and then the baselines."""
        return [*list(self.table.models)[1:], *BASELINES]

    # Scores

    @cached_property
    def overall(self) -> QuantityScores:
        """The scores of all sites and leads together."""
        return QuantityScores(self, np.arange(self.n))

    @property
    def by_lead(self) -> dict[float, QuantityScores]:
        """The scores at each lead in hours, over all sites."""
        return self.overall.by_lead

    @cached_property
    def by_site(self) -> dict[str, QuantityScores]:
        """The scores at each site, over all leads."""
        names = self.observations.sites or ["all"]
        order, slices = sort_into_groups(self.site)
        return {
            names[site]: QuantityScores(self, order[rows]) if len(slices) > 1 else self.overall
            for site, rows in slices.items()
        }

    @cached_property
    def by_site_and_lead(self) -> dict[str, dict[float, QuantityScores]]:
        """The scores at each lead of each site."""
        return {site: scores.by_lead for site, scores in self.by_site.items()}

    @property
    def lead_scores(self) -> ScoreTable[QuantityScores]:
        """The scores grouped by ``lead_h``."""
        return ScoreTable.from_groups("lead_h", self.by_lead, self.table.tested_model)

    @property
    def site_scores(self) -> ScoreTable[QuantityScores]:
        """The scores grouped by ``site``."""
        return ScoreTable.from_groups("site", self.by_site, self.table.tested_model)

    @cached_property
    def strata(self) -> Strata[QuantityScores] | None:
        """The scores of the strata of ``by``, if it was given."""
        if not self.stratum_keys:
            return None
        return Strata.from_columns(
            self.stratum_keys, self.key_columns, partial(QuantityScores, self)
        )

    def group_by_lead(self, rows: np.ndarray) -> dict[float, QuantityScores]:
        """Return the scores of ``rows`` at each lead in hours."""
        codes, leads = self._leads
        order, slices = sort_into_groups(codes[rows])
        return {
            _downcast_to_int(leads[code]): QuantityScores(self, rows[order[group_slice]])
            for code, group_slice in slices.items()
        }

    def find_skilful_leads(
        self,
        by_lead: Mapping[float, QuantityScores] | None = None,
        baselines: Sequence[str] = BASELINES,
    ) -> list[float]:
        """Return the first contiguous run of leads that significantly beat all ``baselines``.

        An isolated success at a longer lead is expected by chance when many leads are tested. With
        damped persistence, a lead must also pass the encompassing test. The k-th attempt to start a
        run spends 1 / (k (k + 1)) of that test's significance level, and those fractions sum to 1.
        """
        by_lead, attempt_count = by_lead or self.by_lead, 0
        run: list[float] = []
        for lead in self.find_testable_leads(by_lead):
            unbeaten = self.find_unbeaten_baselines(by_lead[lead], baselines)
            is_skilful = not unbeaten
            if is_skilful and DAMPED_PERSISTENCE in baselines:
                attempt_count += 1
                level = SIGNIFICANCE_LEVEL / (1 if run else attempt_count * (attempt_count + 1))
                is_skilful = self.compute_encompassing_p_value(by_lead[lead]) < level
            if is_skilful:
                run.append(lead)
            elif run or CLIMATOLOGY in unbeaten:
                break
        return run

    def find_testable_leads(self, by_lead: Mapping[float, QuantityScores]) -> list[float]:
        """Return leads above 0 with enough issue times: at least 30, and 10% of the maximum."""
        n_issues = {
            lead: len(pd.unique(self.issue_time[scores.rows])) for lead, scores in by_lead.items()
        }
        min_issue_count = max(MIN_ISSUES_FOR_VERDICT, max(n_issues.values()) / 10)
        return [lead for lead, count in n_issues.items() if lead > 0 and count >= min_issue_count]

    def find_unbeaten_baselines(
        self, scores: QuantityScores, baselines: Sequence[str] = BASELINES
    ) -> list[str]:
        """Return the ``baselines`` over which the CRPS improvement is not significant."""
        return [name for name in baselines if not scores.against(name).improvement.is_above(0)]

    def compute_encompassing_p_value(self, scores: QuantityScores) -> float:
        """Test whether ``scores``' forecasts add to the date, the hour and the last observation."""
        return self._baseline_scorer.compute_p_value(scores.rows)

    @cached_property
    def shift(self) -> TimeShift | None:
        """A one-step shift of the observations that significantly reduces the error, if any."""
        if self.times_are_sure or self.is_circular:
            return None
        return detect_time_shift(
            self.observations,
            site=self.observations.series_index[self.position],
            valid_time=self.observations.valid_end[self.position],
            lead_s=np.round(self.table.lead_h * time_utils.HOUR).astype(np.int64),
            forecast=self.summary.mean,
        )

    @cached_property
    def totals(self) -> Totals:
        """The aggregates with which ``compare`` pairs this report with another."""
        codes, leads = self._leads
        return Totals.of(
            compute_per_case_scores(self.overall),
            place=self.issue_time,
            truth=self.observed.astype(np.float32),  # Drops unit-conversion rounding error.
            keys=[self.table.site, self.table.lead_h],
            group=pd.Categorical.from_codes(
                codes, [f"lead {_downcast_to_int(lead)} h" for lead in leads]
            ),
            site=self.table.site,
        )

    # Scorecards

    @cached_property
    def scorecard(self) -> Scorecard:
        """The skill over each other system: overall, by lead, by site and by stratum."""
        if not self._rival_scorers:
            return Scorecard(self.table.tested_model)
        groups = split_rows({}, self.n)
        for key, labels in self._group_labels.items():
            if len(labels.categories) > 1:
                groups += split_rows({key: labels}, self.n)
        for keys, scores in self.strata.groups if self.strata else []:
            if list(keys) != ["site"]:
                groups.append(({key: str(label) for key, label in keys.items()}, scores.rows))
        return self._score_groups(groups)

    def build_scorecard(self, *by: str, **labels: ArrayLike) -> Scorecard:
        """Build the scorecard of every combination of the keys ``by`` and of ``labels``.

        Args:
            by: ``lead`` or ``site``.
            labels: further keys, each with a label for every row of ``table``, or None for none.

        Returns:
            The skill over each other system, by group and metric.

        Raises:
            InputError: if a key is unknown, or ``labels`` has the wrong length.

        Example:
            >>> import replaylib
            >>> file = "examples/synthetic_ensemble.csv"
            >>> report = replaylib.evaluate(file, rivals={"copy": file})
            >>> report.build_scorecard("lead").to_frame()["skill"].unique().tolist()
            [0.0]
        """
        known = self._group_labels
        require(set(by) <= set(known), f"by must be among {', '.join(known)}", by)
        grouping = {key: known[key] for key in by}
        for key, values in labels.items():
            shape = np.shape(values)
            require(shape == (self.n,), f"{key} must have shape ({self.n},)", shape)
            grouping[key] = pd.Categorical(values)
        return self._score_groups(split_rows(grouping, self.n))

    def estimate_pooled_skill(self, rival: str) -> PairedSkill | None:
        """Estimate the main score's skill over the system ``rival``; None without shared rows."""
        metric = getattr(QuantityScores, self.main_score)
        groups = self._rival_scorers[rival].score_groups([({}, np.arange(self.n))], [metric])
        return next((estimate_paired_skill(group)[0] for group in groups), None)

    def _score_groups(self, groups: Sequence[Group]) -> Scorecard:
        scored = (scorer.score_groups(groups) for scorer in self._rival_scorers.values())
        return Scorecard.from_groups(self.table.tested_model, chain.from_iterable(scored))

    @cached_property
    def _rival_scorers(self) -> dict[str, RivalScorer]:
        tested, *rivals = self.table.models
        scorers = {}
        for rival in rivals:
            is_shared = ~np.isnan(self.get_summary(rival).crps)
            systems = (self._select_system(name, is_shared) for name in (tested, rival))
            scorers[rival] = RivalScorer(*systems, is_tested=self.resamples > 0)
        return scorers

    def _select_system(self, name: str, is_shared: np.ndarray) -> Evaluation:
        """Return these pairs with only the system ``name``, at the same quantile levels.

        Its mean is NaN outside ``is_shared``, so that both systems are scored on the same peaks.
        """
        table = replace(self.table, models={name: self.table.models[name]})
        pairs, summary = replace(self, table=table, resamples=0), self.get_summary(name)
        assert isinstance(summary, EnsembleSummary)
        summary = replace(summary, mean=np.where(is_shared, summary.mean, np.nan))
        vars(pairs).update(summary=summary, quantile_levels=self.quantile_levels)
        return pairs

    @cached_property
    def _group_labels(self) -> dict[str, pd.Categorical]:
        codes, leads = self._leads
        sites = pd.Categorical.from_codes(self.site, self.observations.sites or ["all"])
        return {
            "lead": pd.Categorical.from_codes(codes, [f"{_downcast_to_int(h)} h" for h in leads]),
            "site": sites.remove_unused_categories(),
        }

    # Intermediate statistics

    @cached_property
    def summary(self) -> EnsembleSummary:
        """The per-forecast ensemble statistics of the system under test."""
        return self._summarise_system(self.table.tested_model)

    def get_summary(self, rival: str) -> EnsembleSummary | BaselineScores:
        """Return the per-forecast statistics of ``rival``: any system or baseline."""
        if rival == self.table.tested_model:
            return self.summary
        if rival not in self._summaries:
            self._summaries[rival] = (
                self._baseline_scorer.score_baseline(rival)
                if rival in BASELINES
                else self._summarise_system(rival)
            )
        return self._summaries[rival]

    def get_operator(self, threshold: str) -> Operator:
        return self.operators.get(threshold, Operator.GREATER_EQUAL)

    def get_tail_crps(self, threshold: str) -> np.ndarray:
        """Return each forecast's CRPS in the tail beyond ``threshold``, which is computed once."""
        if threshold not in self._tail_crps:
            values, operator = self.thresholds[threshold], self.get_operator(threshold)
            index = list(self.thresholds).index(threshold)
            probability = operator.compute_probability(self.summary.exceedance_fraction[index])
            # The score is 0 if neither a member nor the observation is in the tail.
            rows = np.flatnonzero((probability > 0) | operator.compare(self.observed, values))
            self._tail_crps[threshold] = np.zeros(self.n)
            self._tail_crps[threshold][rows] = compute_tail_crps(
                self.table.tested.value[rows],
                self.observed[rows],
                values[rows],
                is_lower_tail=operator.is_lower_tail,
            )
        return self._tail_crps[threshold]

    @cached_property
    def peak_errors(self) -> PeakErrors:
        """The errors of the ensemble mean at the observed peaks."""
        lead, forecast = self._leads[0], self.summary.mean
        return match_peaks(self.observations, position=self.position, lead=lead, forecast=forecast)

    def build_resampler(self, rows: np.ndarray) -> Resampler:
        """Build a resampler of ``rows`` in blocks of issue times, across all sites and leads."""
        blocks = None
        if self.resamples and len(rows):
            blocks = select_blocks(self.blocks[rows], lambda: self.assign_blocks(rows))
        return Resampler(len(rows), blocks=blocks, resamples=self.resamples, seed=self.seed)

    @cached_property
    def blocks(self) -> np.ndarray:
        """The bootstrap block of each forecast."""
        return self.assign_blocks(slice(None)).astype(np.int32)  # Each group keeps a copy.

    def assign_blocks(self, rows: np.ndarray | slice) -> np.ndarray:
        """Assign ``rows`` to blocks of issue times, from their own serial correlation."""
        improvement = self.get_summary(CLIMATOLOGY).crps[rows] - self.summary.crps[rows]
        errors = self.summary.mean[rows] - self.observed[rows]
        return assign_time_blocks(self.issue_time[rows], errors, improvement)

    @cached_property
    def threshold_bounds(self) -> np.ndarray:
        """By threshold and forecast, the lowest value on the threshold's upper side."""
        bounds = [
            self.get_operator(name).compute_bound(values)
            for name, values in self.thresholds.items()
        ]
        return np.array(bounds).reshape(len(bounds), self.n)

    def _summarise_system(self, system: str) -> EnsembleSummary:
        forecasts, levels = self.table.models[system], self.quantile_levels
        if not len(levels):
            return EnsembleSummary.from_members(
                forecasts.value, self.observed, self.threshold_bounds, is_circular=self.is_circular
            )
        if forecasts.quantile_levels:
            quantiles = forecasts.value[:, np.isin(forecasts.quantile_levels, levels)]
        else:
            quantiles = compute_quantiles(forecasts.value, levels)
        is_required = ~np.isnan(self.table.tested.value)
        is_comparable = ~(np.isnan(quantiles) & is_required).any(axis=1, keepdims=True)
        quantiles = np.where(is_required & is_comparable, quantiles, np.nan)
        return summarize_quantiles(quantiles, self.observed, levels)

    @cached_property
    def _baseline_scorer(self) -> BaselineScorer:
        return BaselineScorer(
            table=self.table,
            observations=self.observations,
            position=self.position,
            thresholds=self.threshold_bounds,
            is_ensemble=self.summary.n_members > 1,
            groups=[
                scores.rows
                for by_lead in self.by_site_and_lead.values()
                for scores in by_lead.values()
            ],
        )

    @cached_property
    def _leads(self) -> tuple[np.ndarray, np.ndarray]:
        return pd.factorize(self.table.lead_h, sort=True)

    # Serialization

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON values that ``--json`` prints and the report's hash covers."""
        shift, skilful = self.shift, self.find_skilful_leads()
        values = {
            "n": self.n,
            "n_unpaired": self.n_unpaired,
            "unpaired": self.unpaired,
            "model": self.table.tested_model,
            **self._serialize_inputs(),
            "n_members": None if len(self.quantile_levels) else int(self.summary.n_members.max()),
            "unit": self.unit or None,
            "skilful_from_h": skilful[0] if skilful else None,
            "skilful_to_h": skilful[-1] if skilful else None,
            "better_shift_h": shift and _downcast_to_int(shift.seconds / time_utils.HOUR),
            "better_shift_gain": shift and shift.gain,
            "resamples": self.resamples,
            **flatten_estimates(self.overall.estimates),
            "comparisons": self._serialize_comparisons(self.overall),
            "by_lead": self.lead_scores.to_records(self._serialize_lead),
            "by_site": self.site_scores.to_records(self._serialize_site),
        }
        if self._rival_scorers:
            values["scorecard"] = self.scorecard
        if self.strata:
            values["strata"] = self.strata.serialize(self._serialize_scores)
        if self.water_year_starts:
            values["water_year_starts"] = self.water_year_starts
        return to_jsonable(values)

    def _serialize_inputs(self) -> dict[str, Any]:
        """Describe the inputs that were read. A replay's own forecasts have none."""
        if not self.time_scales:
            return {}
        time_scales = {**self.time_scales, "paired": TimeScale.from_rows(self.table)}
        return {
            "kind": self.table.tested.kind,
            "quantile_levels": self.table.tested.quantile_levels or None,
            "circular": self.is_circular,
            "time_scales": {name: scale.to_dict() for name, scale in time_scales.items()},
            "unused": self.unused,
        }

    def _serialize_comparisons(self, scores: QuantityScores) -> dict[str, Any]:
        return {name: scores.against(name).serialize(self.main_score) for name in self.rivals}

    def _serialize_scores(self, scores: QuantityScores) -> dict[str, Any]:
        histogram_key = "pit_histogram" if len(self.quantile_levels) else "rank_histogram"
        record = {
            "n": scores.n,
            **flatten_estimates(scores.estimates),
            histogram_key: scores.rank_histogram,
            "comparisons": self._serialize_comparisons(scores),
            "thresholds": [
                self._serialize_threshold(scores, name) for name in scores.threshold_names
            ],
        }
        if scores.levels is not None:
            record["levels"] = scores.levels.to_dict()
        return record

    def _serialize_threshold(self, scores: QuantityScores, name: str) -> dict[str, Any]:
        skill, threshold_values = scores.at_threshold(name), self.thresholds[name][scores.rows]
        threshold_values = threshold_values[~np.isnan(threshold_values)]
        assert skill.contingency is not None
        record = {
            "name": name,
            "threshold": threshold_values[0]
            if (threshold_values == threshold_values[0]).all()
            else None,
            "operator": self.get_operator(name).value,
            "n_events": skill.n_events,
            **flatten_estimates(skill.estimates),
            **skill.contingency.counts,
            "reliability": skill.binned,
        }
        for rival in self.rivals:
            if rival != CLIMATOLOGY and len(scores.select_threshold_rows(name, rival)):
                improvement = scores.at_threshold(name, reference=rival).brier_improvement
                record.setdefault("comparisons", {})[rival] = improvement.to_flat_dict(
                    "brier_improvement"
                )
        return record

    def _serialize_lead(self, scores: QuantityScores) -> dict[str, Any]:
        p_value = self.compute_encompassing_p_value(scores) if self.resamples else None
        return {**self._serialize_scores(scores), "encompassing_p_value": p_value}

    def _serialize_site(self, scores: QuantityScores) -> dict[str, Any]:
        skilful = self.find_skilful_leads(scores.by_lead)
        return {
            "skilful_to_h": skilful[-1] if skilful else None,
            **self._serialize_scores(scores),
            "by_lead": ScoreTable.from_groups("lead_h", scores.by_lead).to_records(
                _serialize_abridged
            ),
        }


def _serialize_abridged(scores: QuantityScores) -> dict[str, Any]:
    return {"n": scores.n, **flatten_estimates(scores.compute_estimates(Output.GROUPS))}


def _downcast_to_int(value: float) -> float:
    """Convert an integral ``value`` to int, so that a lead of 24 hours serializes as 24."""
    return int(value) if value % 1 == 0 else float(value)
