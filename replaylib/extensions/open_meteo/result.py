"""The result of a download: the forcing table, and its summary as JSON and text."""

from dataclasses import dataclass
from datetime import date, tzinfo
from typing import Any

import pandas as pd

from replaylib.hindcast.site_positions import SitePosition
from replaylib.inputs.time_utils import YEAR_DAYS
from replaylib.results.base import Report


@dataclass(frozen=True)
class SiteWeather:
    """One site's daily weather, with the grid ``cell`` and elevation that the service used."""

    site: str
    position: SitePosition
    cell: tuple[float, float]
    elevation_m: float | None
    zone: tzinfo
    days: pd.DataFrame

    @property
    def summary(self) -> dict[str, Any]:
        return {
            "site": self.site,
            "lat": round(self.position.lat, 5),
            "lon": round(self.position.lon, 5),
            "cell_lat": self.cell[0],
            "cell_lon": self.cell[1],
            "elevation_m": self.elevation_m,
            "timezone": str(self.zone),
            "first_day": self.days.index[0][: len("2024-07-01")],
            "last_day": self.days.index[-1][: len("2024-07-01")],
            "days": len(self.days),
            "days_with_gaps": int(self.days.isna().any(axis="columns").sum()),
            "precip_mm_a_year": round(self.days["precip_mm"].mean() * YEAR_DAYS, 1),
            "mean_temp_c": round(self.days["temp_c"].mean(), 2),
        }


@dataclass(frozen=True, repr=False, kw_only=True)
class DownloadedForcing(Report):
    """Daily weather from Open-Meteo. ``to_frame()`` is the forcing of a hindcast.

    Attributes:
        sites: each site's weather.
        model: the data set.
        start: the first requested day.
        end: the last requested day.
        request: the URL with the query parameters common to all requests.
        credit: the attribution for the data.
        n_downloaded: the number of responses downloaded.
        n_cached: the number of responses read from the cache.
        warnings: caveats about the positions, period, time zone and gaps.
    """

    sites: list[SiteWeather]
    model: str
    start: date
    end: date
    request: str
    credit: str
    n_downloaded: int
    n_cached: int
    warnings: list[str]

    @property
    def n_rows(self) -> int:
        return sum(len(site.days) for site in self.sites)

    @property
    def headline(self) -> str:
        summary = (
            f"{self.n_rows:,} days of {self.model} for {len(self.sites):,} site(s), from "
            f"{self.n_downloaded:,} new and {self.n_cached:,} cached answers."
        )
        return "\n".join([summary, self.credit, *self.warnings])

    def to_frame(self) -> pd.DataFrame:
        """Return ``time``, ``site``, ``precip_mm``, ``temp_c`` and ``wind_ms`` per site and day.

        Returns:
            The forcing. ``time`` is the start of the day as text with a UTC offset, because sites
            may differ in time zone.
        """
        by_site = {site.site: site.days for site in self.sites}
        return pd.concat(by_site, names=["site"]).swaplevel().reset_index()

    def tables(self) -> list[pd.DataFrame]:
        summaries = pd.DataFrame([site.summary for site in self.sites])
        return [summaries.drop(columns=["cell_lat", "cell_lon", "days"])]

    def _get_json_fields(self) -> dict[str, Any]:
        return {
            "model": self.model,
            "start": self.start,
            "end": self.end,
            "n_rows": self.n_rows,
            "sites": [site.summary for site in self.sites],
            "request": self.request,
            "credit": self.credit,
            "n_downloaded": self.n_downloaded,
            "n_cached": self.n_cached,
            "warnings": self.warnings,
        }
