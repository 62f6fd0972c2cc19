"""Request hourly UTC data from the archive, one position and calendar year at a time.

The service's daily values are not used. They apply the zone's offset on the day of the request to
the whole year, so the same request would return different days in summer and in winter.
"""

from dataclasses import dataclass
from datetime import date, timedelta, tzinfo

from replaylib.errors import InputError
from replaylib.extensions.open_meteo.cache import ResponseCache
from replaylib.extensions.open_meteo.client import OpenMeteoClient, RequestError
from replaylib.extensions.open_meteo.models import OpenMeteoModel
from replaylib.extensions.open_meteo.response import VARIABLES, ArchiveResponse, parse_response
from replaylib.hindcast.site_positions import SitePosition

_DAY = timedelta(days=1)
_PROBE_DAY = date(2020, 1, 1)  # Within the date range of every model.


@dataclass
class OpenMeteoArchive:
    """One model at one URL, with counts of downloaded and cached responses."""

    client: OpenMeteoClient
    cache: ResponseCache
    model: OpenMeteoModel
    n_downloaded: int = 0
    n_cached: int = 0

    @property
    def base_query(self) -> dict[str, str]:
        """The query parameters common to all weather requests."""
        return {
            "models": self.model.name,
            "hourly": ",".join(VARIABLES.values()),
            "timezone": "GMT",
            "wind_speed_unit": "ms",
        }

    def fetch_years(
        self, site: str, position: SitePosition, first_day: date, last_day: date
    ) -> list[ArchiveResponse]:
        """Fetch the responses that cover ``first_day`` to ``last_day`` in any time zone."""
        first_day, last_day = max(first_day - _DAY, self.model.first_day), last_day + _DAY
        return [
            self._fetch_response(
                site, position, max(first_day, date(year, 1, 1)), min(last_day, date(year, 12, 31))
            )
            for year in range(first_day.year, last_day.year + 1)
        ]

    def fetch_timezone(self, site: str, position: SitePosition) -> tzinfo:
        """Fetch the time zone that the service assigns to ``position``."""
        return self._fetch_response(site, position, _PROBE_DAY, _PROBE_DAY, timezone="auto").zone

    def _fetch_response(
        self, site: str, position: SitePosition, first_day: date, last_day: date, **overrides: str
    ) -> ArchiveResponse:
        query = {
            "latitude": f"{position.lat:.5f}",
            "longitude": f"{position.lon:.5f}",
            "start_date": str(first_day),
            "end_date": str(last_day),
            **self.base_query,
            **overrides,
        }
        cache_key = self.client.build_cache_key(query)
        response = self.cache.get(cache_key, first_day, last_day)
        if response is not None:
            self.n_cached += 1
            return response
        try:
            response = self.client.get(
                query, lambda body: parse_response(body, first_day, last_day)
            )
        except RequestError as error:
            request_description = "its time zone" if overrides else f"{first_day} to {last_day}"
            message = f"{self.client.redacted_url}, for {site!r}, {request_description}: {error}."
            if response_count := self.n_downloaded + self.n_cached:
                message += (
                    f" {response_count:,} response(s) are cached in {self.cache.directory}: rerun "
                    "the command to resume."
                )
            raise InputError(f"{message} Nothing was written") from None
        self.cache.put(cache_key, response)
        self.n_downloaded += 1
        return response
