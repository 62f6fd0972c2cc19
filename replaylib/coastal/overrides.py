"""Field overrides for what-if variants of a scenario."""

from collections.abc import Mapping
from typing import Any

from replaylib.coastal.formatting import format_input
from replaylib.coastal.names import READING_FIELDS
from replaylib.coastal.scenario import MAX_TEXT_LENGTH, Scenario
from replaylib.errors import InputError
from replaylib.inputs.names import normalize_column_name
from replaylib.inputs.yaml_file import validate_model

_EXPECTATION_FIELDS = ("expected_warning_band", "expected_surveillance_band")
_UNSCORED_FIELDS = (
    "scenario_id",
    "label",
    "illustrative",
    "radius_km",
    "water",
    *_EXPECTATION_FIELDS,
)


def apply_overrides(scenario: Scenario, fields: Mapping[str, Any]) -> Scenario:
    """Return a copy of ``scenario`` with ``fields`` overridden.

    An overridden reading removes all signals of its type, which could otherwise take precedence. If
    a scored input changes, the label lists the changes and the expected bands are cleared.
    """
    if not fields:
        return scenario
    fields = {normalize_column_name(name): value for name, value in fields.items()}
    for name in fields:
        prefix_matches = [field for field in Scenario.model_fields if field.startswith(name)]
        # Match by prefix: fuzzy matching would suggest "region" for "rain".
        if len(prefix_matches) == 1 and name not in prefix_matches:
            raise InputError(
                f"unknown scenario field {name!r}; did you mean {prefix_matches[0]!r}?"
            )
    signals = [] if "signals" in fields else scenario.signals or []
    signal_fields = {READING_FIELDS.get(signal.signal_type) for signal in signals}
    values = {**dict(scenario), **fields}
    if signals:
        values["signals"] = [
            signal for signal in signals if READING_FIELDS.get(signal.signal_type) not in fields
        ]
    updated = validate_model(Scenario, values, location="the changed scenario")

    changes = [
        format_input(field, getattr(updated, field))
        for field in fields
        if field not in _UNSCORED_FIELDS
        and (
            field in signal_fields
            or repr(getattr(updated, field)) != repr(getattr(scenario, field))
        )
    ]
    if not changes:
        return updated
    label = f"{scenario.name or scenario.label} (changed: {', '.join(changes)})"
    metadata = {"label": label[:MAX_TEXT_LENGTH], **dict.fromkeys(_EXPECTATION_FIELDS)}
    return updated.model_copy(
        update={
            field_name: value for field_name, value in metadata.items() if field_name not in fields
        }
    )
