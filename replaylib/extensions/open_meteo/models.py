"""The archive's data sets that include precipitation. Open-Meteo calls them models."""

from datetime import UTC, date, datetime, timedelta
from typing import NamedTuple

from replaylib.errors import InputError, format_argument, format_suggestion

_OPEN_METEO = "Weather data by Open-Meteo.com under CC BY 4.0 (doi:10.5281/zenodo.7970649)"
_COPERNICUS = "Contains modified Copernicus Climate Change Service information"
_ERA5 = "ERA5 (doi:10.24381/cds.adbb2d47)"
_ERA5_LAND = "ERA5-Land (doi:10.24381/cds.e2161bac)"
_CERRA = "CERRA (doi:10.24381/cds.622a565a)"
_IFS = "Contains modified data of ECMWF's IFS"


class OpenMeteoModel(NamedTuple):
    """A data set that covers ``first_day`` to ``delay_days`` ago, or to ``end_date``."""

    name: str
    source: str
    first_day: date
    delay_days: int = 5
    end_date: date = date.max

    @property
    def last_day(self) -> date:
        """The last day that is expected to be complete by now."""
        return min(self.end_date, datetime.now(UTC).date() - timedelta(days=self.delay_days + 1))

    @property
    def credit(self) -> str:
        return f"{_OPEN_METEO}. {self.source}."


_MODELS = [
    OpenMeteoModel("era5", f"{_COPERNICUS}: {_ERA5}", date(1940, 1, 1)),
    OpenMeteoModel("era5_seamless", f"{_COPERNICUS}: {_ERA5} and {_ERA5_LAND}", date(1940, 1, 1)),
    OpenMeteoModel(
        "best_match", f"{_COPERNICUS}: {_ERA5} and {_ERA5_LAND}. {_IFS}", date(1940, 1, 1), 2
    ),
    OpenMeteoModel("ecmwf_ifs", _IFS, date(2017, 1, 1), 2),
    OpenMeteoModel(
        "cerra", f"{_COPERNICUS}: {_CERRA}", date(1985, 1, 1), end_date=date(2021, 6, 30)
    ),
]
# Maps each model without precipitation to the closest model that has it.
_REPLACEMENT_MODELS = {"era5_land": "era5_seamless", "ecmwf_ifs_analysis_long_window": "ecmwf_ifs"}


def find_model(name: str) -> OpenMeteoModel:
    """Return the model called ``name``, ignoring case and treating ``-`` as ``_``."""
    models = {model.name: model for model in _MODELS}
    normalized_name = str(name).strip().lower().replace("-", "_")
    if normalized_name in _REPLACEMENT_MODELS:
        raise InputError(
            f"Open-Meteo has no precipitation in {normalized_name}; "
            f"pass {format_argument('model', _REPLACEMENT_MODELS[normalized_name])}"
        )
    if normalized_name not in models:
        raise InputError(
            f"cannot download the model {name!r}; {format_suggestion(normalized_name, models)}"
        )
    return models[normalized_name]
