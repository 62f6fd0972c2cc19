"""The validated options of a backtest."""

from typing import Annotated

from pydantic import Field

from replaylib.hindcast.settings import Hours
from replaylib.inputs import time_utils
from replaylib.inputs.yaml_file import StrictModel

MAX_HORIZON_H = 366 * 24


class BacktestSettings(StrictModel):
    """The arguments of these names in ``run_backtest``, which documents them."""

    horizon_h: Annotated[float, Field(gt=0, le=MAX_HORIZON_H)]
    train_years: Annotated[float, Field(gt=0, le=200)]
    refit_days: Annotated[float, Field(ge=1, le=100_000)]
    issue_interval_h: Annotated[float, Field(gt=0, le=100_000)] | None
    latency_h: dict[str, Hours]
    weather_delay_h: Hours | None
    lags: Annotated[int, Field(ge=0, le=1000)]
    predictors: list[str] | None
    calendar_features: bool
    quantiles: list[Annotated[float, Field(gt=0, lt=1)]]
    leakage_audit: bool
    legitimate: dict[str, str]
    seed: int

    @property
    def horizon_s(self) -> int:
        """The horizon in whole seconds."""
        return round(self.horizon_h * time_utils.HOUR)
