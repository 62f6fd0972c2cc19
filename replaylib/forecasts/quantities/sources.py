"""Open the inputs of ``evaluate``, sampling any grid at the sites of another input."""

from collections.abc import Mapping

from replaylib.forecasts.quantities import value_columns
from replaylib.forecasts.quantities.archive import ForecastSource
from replaylib.inputs.column_specs import SITE, TIME, VALID_FROM, VALID_TIME, VALID_TO
from replaylib.inputs.formats import open_if_dataset
from replaylib.inputs.grid_sampling import read_site_positions, sample_grid
from replaylib.inputs.reading import Reading
from replaylib.inputs.schema import TableSchema, read_table
from replaylib.inputs.sources import TableSource, is_grid
from replaylib.inputs.tables import Table

_VALUE_NAMES = [*value_columns.FORECAST_NAMES, *value_columns.OBSERVED_NAMES]
_OBSERVATIONS = TableSchema(
    "the observations", [SITE, TIME, VALID_TIME, VALID_FROM, VALID_TO, *_VALUE_NAMES]
)


def open_sources(
    forecasts: Mapping[str, TableSource],
    observed: TableSource | None,
    reading: Reading,
    lead_h: float | None,
) -> tuple[dict[str, ForecastSource], Table | None]:
    """Open the ``forecasts`` by name, and the table of the ``observed`` values, if any."""

    def open_forecasts(source: TableSource, name: str) -> ForecastSource:
        return ForecastSource.open(source, reading, name=name, expected=_VALUE_NAMES, lead_h=lead_h)

    def sample_if_grid(source: TableSource) -> TableSource:
        if not is_grid(source):
            return source
        tables = [] if table is None else [table]
        tables += [item.get_site_table() for item in opened.values()]
        positions = next(filter(None, map(read_site_positions, tables)), {})
        origin = "the observations or forecasts that are not a grid"
        return sample_grid(source, positions, origin=origin, allow_outside=True)

    sources = {name: open_if_dataset(source, name) for name, source in forecasts.items()}
    opened = {name: open_forecasts(s, name) for name, s in sources.items() if not is_grid(s)}
    table = None
    if observed is not None:
        observed = sample_if_grid(open_if_dataset(observed, _OBSERVATIONS.name))
        table = read_table(observed, _OBSERVATIONS, reading)
    return {
        name: opened.get(name) or open_forecasts(sample_if_grid(source), name)
        for name, source in sources.items()
    }, table
