"""Vectorized scoring of many variations of one scenario."""

from dataclasses import replace

import numpy as np
import pandas as pd

from replaylib.coastal.conditions import (
    CoastalConditions,
    compute_conditions,
    get_activity_index,
)
from replaylib.coastal.engine import ScoreLayers
from replaylib.coastal.names import BANDS, LAYERS, UNKNOWN_BAND, Activity, Species
from replaylib.coastal.rules import CoastalRules
from replaylib.coastal.scenario import NUMERIC_FIELDS, Scenario, validate_field
from replaylib.errors import InputError, format_suggestion
from replaylib.inputs.names import normalize_column_name
from replaylib.inputs.schema import TableSchema, read_column, read_table
from replaylib.inputs.sources import TableSource
from replaylib.inputs.tables import Table

VARIABLE_FIELDS = (
    *NUMERIC_FIELDS,
    "month",
    "activity_context",
    "suspected_species",
    "reef_habitat",
)


def score_variations(
    scenario: Scenario, rules: CoastalRules, variations: TableSource, *, factors: bool = False
) -> pd.DataFrame:
    """Score each row of ``variations``, whose columns override the fields of ``scenario``."""
    table = read_table(variations, TableSchema("the sweep", VARIABLE_FIELDS))
    for header in table.headers:
        if normalize_column_name(header) not in VARIABLE_FIELDS:
            hint = format_suggestion(normalize_column_name(header), VARIABLE_FIELDS)
            raise InputError(f"{table.name}: cannot vary {header!r}; {hint}")
    layers = ScoreLayers(rules, _build_sweep_conditions(scenario, rules, table))
    columns = {}
    for layer in LAYERS:
        score = layers.get_score(layer)
        values = np.broadcast_to(score.value, len(table))
        columns[f"{layer}_score"] = values
        columns[f"{layer}_band"] = build_band_column(
            rules, values, layers.conditions.has_input(layer)
        )
        if factors:
            for factor, points in score.factors.items():
                columns[f"{layer}.{factor}"] = np.broadcast_to(points, len(table))
    return pd.DataFrame(columns)


def build_band_column(
    rules: CoastalRules, scores: np.ndarray, is_known: np.ndarray
) -> pd.Categorical:
    """Convert ``scores`` to ordered bands. Unknown sorts last, because it does not mean safe."""
    codes = np.where(is_known, rules.get_band_index(scores), len(BANDS))
    return pd.Categorical.from_codes(codes, [*BANDS, UNKNOWN_BAND], ordered=True)


def read_numeric_fields(table: Table) -> dict[str, np.ndarray]:
    """Read and range-check the columns of ``table`` that are numeric scenario fields."""
    return {
        name: read_column(table, spec) for name, spec in NUMERIC_FIELDS.items() if spec in table
    }


def _build_sweep_conditions(
    scenario: Scenario, rules: CoastalRules, table: Table
) -> CoastalConditions:
    """Compute the scenario's conditions, with an array for each field in ``table``."""
    conditions = compute_conditions(scenario, rules).replace_values(read_numeric_fields(table))
    for field in ("lat", "lon"):
        table.reject_rows(np.isnan(conditions.values[field]), field, "is empty")
    region = rules.find_region_index(
        conditions.values["lat"], conditions.values["lon"], region_name=scenario.region
    )

    if "month" in table:
        month = table.read_numbers("month", low=1, high=12)
        table.reject_rows(month % 1 != 0, "month", "is not an integer from 1 to 12")
        conditions = replace(conditions, month=month.astype(int))
    if "reef_habitat" in table:
        on_reef = table.read_outcomes("reef_habitat")
        mapped_reef = conditions.items.compute_reef_weight(is_scenario_field=False)
        conditions = replace(conditions, reef=np.where(np.isnan(on_reef), mapped_reef, on_reef))
    activities, activity_codes = _read_names(table, scenario, "activity_context", Activity)
    species, species_codes = _read_names(table, scenario, "suspected_species", Species)
    return replace(
        conditions,
        region=region,
        activity=np.array(list(map(get_activity_index, activities)))[activity_codes],
        species_listed=rules.build_species_mask(species)[region, species_codes],
    )


def _read_names(
    table: Table, scenario: Scenario, field: str, annotation: object
) -> tuple[list[str | None], int | np.ndarray]:
    """Return the distinct names in the column ``field``, and each row's index into them.

    Without that column, every row has the name in ``scenario``.
    """
    if field not in table:
        return [getattr(scenario, field)], 0
    labels = table.read_labels(field)
    names = [validate_field(annotation, name, field=field) for name in labels.categories]
    return [*names, None], labels.codes  # An empty cell has code -1, which indexes None.
