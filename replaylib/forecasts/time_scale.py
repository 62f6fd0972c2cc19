"""The time scale of an input: its cell method and the lengths of its periods, for the report."""

from typing import Any, NamedTuple

from replaylib.forecasts.forecast_set import ForecastSet
from replaylib.forecasts.observation_set import MIN_MONTH_S, ObservationSet
from replaylib.inputs.time_utils import DAY, HOUR, MONTH, CellMethod, format_duration

_NOUNS = {"mean": "means", "sum": "totals", "max": "maxima", "min": "minima"}


class TimeScale(NamedTuple):
    """The cell method and the range of period lengths, in seconds."""

    cell_method: CellMethod
    shortest_s: int
    longest_s: int
    is_running_total: bool = False

    @classmethod
    def from_rows(
        cls, rows: ForecastSet | ObservationSet, *, is_running_total: bool = False
    ) -> TimeScale:
        shortest_s, longest_s = int(rows.period_s.min()), int(rows.period_s.max())
        if MIN_MONTH_S <= shortest_s < longest_s <= 31 * DAY:
            shortest_s = longest_s = MONTH
        return cls(rows.cell_method, shortest_s, longest_s, is_running_total)

    def __str__(self) -> str:
        if self.cell_method == "point":
            return "instantaneous values"
        if self.is_running_total:
            return "running totals from the issue time"
        lengths = dict.fromkeys(map(format_duration, (self.shortest_s, self.longest_s)))
        return f"{_NOUNS[self.cell_method]} over {' to '.join(lengths)}"

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON values. ``period_h`` is the longest period, and 0 for instants."""
        return {
            "cell_method": self.cell_method,
            "period_h": self.longest_s / HOUR,
            "shortest_period_h": self.shortest_s / HOUR,
            "accumulated": self.is_running_total,
        }
