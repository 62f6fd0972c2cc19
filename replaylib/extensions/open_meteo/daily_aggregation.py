"""Aggregate UTC hours to local days. No day includes data from after its end."""

from datetime import date, timedelta, timezone, tzinfo

import numpy as np
import pandas as pd

from replaylib.hindcast.forcing.series import PRECIP, TEMP, WIND
from replaylib.inputs import timezones
from replaylib.inputs.time_utils import HOUR

_DECIMALS = 2


def aggregate_local_days(
    hours: pd.DataFrame, first_day: date, last_day: date, zone: tzinfo
) -> pd.DataFrame:
    """Aggregate ``hours`` to one row per day in ``zone``, indexed by its ISO 8601 start time.

    A day with a missing hour is NaN.
    """
    midnights = pd.date_range(first_day, pd.Timestamp(last_day) + pd.Timedelta(days=1))
    offsets = _compute_utc_offsets(midnights, zone)
    edges = midnights - pd.to_timedelta(offsets, unit="s")
    margin = pd.Timedelta(days=2)  # Hours outside the responses count as missing.
    hourly_index = pd.date_range(hours.index[0] - margin, hours.index[-1] + margin, freq="h")
    hours = hours.reindex(hourly_index)

    # Precipitation is stamped with the end of its hour, so midnight belongs to the previous day.
    day_of_total = edges.searchsorted(hourly_index, side="left") - 1
    day_of_instant = edges.searchsorted(hourly_index, side="right") - 1
    totals = hours[[PRECIP]].groupby(day_of_total).sum(skipna=False)
    means = hours[[TEMP, WIND]].groupby(day_of_instant).mean(skipna=False)
    days = totals.join(means, how="outer").reindex(range(len(edges) - 1)).round(_DECIMALS)

    starts = [
        midnight.replace(tzinfo=timezone(timedelta(seconds=offset))).isoformat(timespec="minutes")
        for midnight, offset in zip(midnights.to_pydatetime(), offsets.tolist(), strict=True)
    ]
    return days.set_axis(pd.Index(starts[:-1], name="time"))


def _compute_utc_offsets(midnights: pd.DatetimeIndex, zone: tzinfo) -> np.ndarray:
    """Return the UTC offset of ``zone`` in seconds at each of ``midnights``.

    Forcing must have a regular step, except for one-hour DST transitions. After any other offset
    change, all days use the offset that ends them earliest.
    """
    earlier_offsets, _ = timezones.compute_utc_offsets(midnights.to_numpy(), zone)
    # If a transition skips midnight, the day starts at midnight in the previous offset.
    offsets = pd.Series(earlier_offsets).ffill().bfill().to_numpy()
    offsets = 60 * np.ceil(offsets / 60).astype(int)  # Historical offsets include seconds.
    return offsets if np.ptp(offsets) == HOUR else np.full_like(offsets, offsets.max())
