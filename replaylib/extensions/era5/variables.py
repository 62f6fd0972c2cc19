"""The names of ERA5's variables, and the statistic over time that each holds."""

import re
from collections.abc import Mapping
from typing import Any, Literal

type Statistic = Literal["point", "direction", "sum", "mean", "max", "min"]

# The accumulated variables of ERA5 and ERA5-Land: long name to short name.
_NONNEGATIVE_TOTALS = {
    "total_precipitation": "tp",
    "convective_precipitation": "cp",
    "large_scale_precipitation": "lsp",
    "large_scale_precipitation_fraction": "lspf",
    "snowfall": "sf",
    "convective_snowfall": "csf",
    "large_scale_snowfall": "lsf",
    "surface_runoff": "sro",
    "surface_solar_radiation_downwards": "ssrd",
    "surface_solar_radiation_downward_clear_sky": "ssrdc",
    "surface_thermal_radiation_downwards": "strd",
    "surface_thermal_radiation_downward_clear_sky": "strdc",
    "surface_net_solar_radiation": "ssr",
    "surface_net_solar_radiation_clear_sky": "ssrc",
    "top_net_solar_radiation": "tsr",
    "top_net_solar_radiation_clear_sky": "tsrc",
    "toa_incident_solar_radiation": "tisr",
    "total_sky_direct_solar_radiation_at_surface": "fdir",
    "clear_sky_direct_solar_radiation_at_surface": "cdir",
    "downward_uv_radiation_at_the_surface": "uvb",
}
_OTHER_TOTALS = {
    "runoff": "ro",
    "sub_surface_runoff": "ssro",
    "snowmelt": "smlt",
    "evaporation": "e",
    "total_evaporation": "e",
    "potential_evaporation": "pev",
    "snow_evaporation": "es",
    "evaporation_from_bare_soil": "evabs",
    "evaporation_from_open_water_surfaces_excluding_oceans": "evaow",
    "evaporation_from_the_top_of_canopy": "evatc",
    "evaporation_from_vegetation_transpiration": "evavt",
    "surface_latent_heat_flux": "slhf",
    "surface_sensible_heat_flux": "sshf",
    "surface_net_thermal_radiation": "str",
    "surface_net_thermal_radiation_clear_sky": "strc",
    "top_net_thermal_radiation": "ttr",
    "top_net_thermal_radiation_clear_sky": "ttrc",
    "eastward_turbulent_surface_stress": "ewss",
    "northward_turbulent_surface_stress": "nsss",
    "eastward_gravity_wave_surface_stress": "lgws",
    "northward_gravity_wave_surface_stress": "mgws",
    "boundary_layer_dissipation": "bld",
    "gravity_wave_dissipation": "gwd",
    "vertically_integrated_moisture_divergence": "vimd",
}
NONNEGATIVE_TOTAL_NAMES = frozenset(_NONNEGATIVE_TOTALS.values())
SHORT_NAMES = {
    "2m_temperature": "t2m",
    "10m_u_component_of_wind": "u10",
    "10m_v_component_of_wind": "v10",
    **_NONNEGATIVE_TOTALS,
    **_OTHER_TOTALS,
}

_NAME_PATTERNS: dict[Statistic, str] = {
    "sum": "|".join([*NONNEGATIVE_TOTAL_NAMES, *_OTHER_TOTALS.values()]),
    "min": r"mn2t|mntpr|minimum_\w+_post_processing",
    "max": r"mx2t|mxtpr|fg10|10fg|\w+_post_processing",
    "mean": r"avg_\w+|mean_\w+_(rate|flux|stress|dissipation|divergence|fraction)(_clear_sky)?",
    "direction": r"mwd\d?|mdts|mdww|dwi|\w+_direction(_\w+)?",
}
_STATISTIC_BY_STEP_TYPE: dict[str, Statistic] = {
    "accum": "sum",
    "avg": "mean",
    "max": "max",
    "min": "min",
}
_RATE_UNIT = re.compile(r"^[kM]?W|(/|per )\s*[shd]|\b(s|hr?|d|day)(\*\*|\^)?-1")


def resolve_statistic(name: str, attributes: Mapping[str, Any]) -> Statistic:
    """Return what a value of the variable ``name`` is: an instant, or a statistic of a period.

    ECMWF's parameter decides before ``GRIB_stepType``, as GRIB 1 has one code for both extremes.

    >>> resolve_statistic("ssrd", {}), resolve_statistic("ssrd", {"units": "W m-2"})
    ('sum', 'mean')
    """
    parameter = str(attributes.get("GRIB_cfVarName", name))
    step_type = str(attributes.get("GRIB_stepType"))
    if "time: sum" in str(attributes.get("cell_methods")):
        step_type = "accum"
    statistic = next(
        (key for key, pattern in _NAME_PATTERNS.items() if re.fullmatch(pattern, parameter)),
        _STATISTIC_BY_STEP_TYPE.get(step_type, "point"),
    )
    is_rate = _RATE_UNIT.search(str(attributes.get("units", "")))
    return "mean" if statistic == "sum" and is_rate else statistic
