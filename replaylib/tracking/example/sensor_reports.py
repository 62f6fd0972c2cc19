"""Conversion of native reports to local metres, with the covariance that the engine assumes."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from replaylib.tracking.example.ground_truth import SITE_PROJECTION
from replaylib.tracking.example.sensors import FOOT_M, KNOT_MS, RADARS, SENSORS, SensorErrors

# A symmetric matrix as xx, xy, yy. A plain tuple, since the engine allocates many of them.
CovarianceTerms = tuple[float, float, float]

_LABELS = {"FOE": "hostile", "THREAT": "hostile", "FRIEND": "friendly"}


class Measurement(NamedTuple):
    """A ``value`` and its ``variance`` on each axis. A velocity is complex: east + i north."""

    value: Any
    variance: float


@dataclass(slots=True, eq=False, kw_only=True)
class TargetState:
    """An estimate of one object at ``time``, ``x`` metres east and ``y`` metres north of the site.

    ``altitude`` is in metres, ``velocity`` in m/s, and ``label`` is hostile or friendly.
    Each of these is ``None`` if no sensor provides it.
    """

    time: float
    x: float
    y: float
    covariance: CovarianceTerms
    altitude: Measurement | None = None
    velocity: Measurement | None = None
    label: str | None = None


@dataclass(slots=True, eq=False)
class SensorReport(TargetState):
    """One detection by ``feed``. Its ``id`` is only for the audit; the engine never parses it."""

    id: str
    feed: str


def normalize_report(native: Mapping[str, Any], *, radar_model_scale: float = 1) -> SensorReport:
    """Convert ``native`` to a ``SensorReport``, scaling radar errors by ``radar_model_scale``."""
    feed = native["feed"]
    errors = SENSORS[feed]
    scale = radar_model_scale if feed in RADARS else 1

    variance = (scale * errors.metres) ** 2
    covariance = (variance, 0.0, variance)
    if errors.degrees:
        x, y, covariance = _convert_polar_to_cartesian(
            native, variance, scale * math.radians(errors.degrees)
        )
    elif "lat" in native:
        x, y = SITE_PROJECTION(native["lon"], native["lat"])
    else:
        x, y = native["east_m"], native["north_m"]

    altitude = velocity = None
    if errors.speed_ms:
        altitude, velocity = _read_altitude_and_velocity(native, errors)
    return SensorReport(
        native["id"],
        feed,
        time=native["time"],
        x=x,
        y=y,
        covariance=covariance,
        altitude=altitude,
        velocity=velocity,
        label=_LABELS.get(native.get("iff") or native.get("emitter", "")),
    )


def _convert_polar_to_cartesian(
    native: Mapping[str, Any], radial_variance: float, bearing_sigma_rad: float
) -> tuple[float, float, CovarianceTerms]:
    """Return x, y and their covariance, rotated from the radial and tangential errors."""
    if native["feed"] == "plot":
        range_m, azimuth_deg = native["range_m"], native["azimuth_deg"]
    else:
        range_m, azimuth_deg = 1000 * native["range_km"], native["bearing_deg"]
    angle = math.radians(azimuth_deg)
    sin, cos = math.sin(angle), math.cos(angle)
    tangential_variance = (bearing_sigma_rad * range_m) ** 2
    xx = radial_variance * sin**2 + tangential_variance * cos**2
    xy = (radial_variance - tangential_variance) * sin * cos
    yy = radial_variance * cos**2 + tangential_variance * sin**2
    return range_m * sin, range_m * cos, (xx, xy, yy)


def _read_altitude_and_velocity(
    native: Mapping[str, Any], errors: SensorErrors
) -> tuple[Measurement, Measurement]:
    if "speed_kt" in native:
        up = FOOT_M * native["altitude_ft"]
        speed = KNOT_MS * native["speed_kt"]
        heading = math.radians(native["heading_deg"])
        east, north = speed * math.sin(heading), speed * math.cos(heading)
    else:
        up, east, north = native["up_m"], native["v_east_ms"], native["v_north_ms"]
    return Measurement(up, errors.altitude_m**2), Measurement(
        complex(east, north), errors.speed_ms**2
    )
