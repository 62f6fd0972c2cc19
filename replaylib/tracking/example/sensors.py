"""Units and error models of the sensors."""

from typing import Literal, NamedTuple

FOOT_M = 0.3048
KNOT_MS = 1852 / 3600

Feed = Literal["precision", "c2", "long_range", "camera", "rf", "plot"]


class SensorErrors(NamedTuple):
    """A sensor's standard deviations. Each is 0 for what the sensor does not measure.

    Attributes:
        metres: On each axis; or in range, for a sensor with a bearing.
        degrees: In bearing.
        altitude_m: In altitude.
        speed_ms: On each axis of the velocity. Only a sensor that keeps tracks gives one.
    """

    metres: float
    degrees: float = 0
    altitude_m: float = 0
    speed_ms: float = 0


# In processing order: tracks before plots, and the most precise first.
# "c2" is a command-and-control network, "rf" a radio direction finder, and "plot" a radar that
# gives single detections (plots) and keeps no tracks.
SENSORS = {
    "precision": SensorErrors(3, altitude_m=3, speed_ms=0.5),
    "c2": SensorErrors(30, altitude_m=15, speed_ms=2),
    "long_range": SensorErrors(120, altitude_m=60, speed_ms=3),
    "camera": SensorErrors(4),
    "rf": SensorErrors(80, degrees=1.5),
    "plot": SensorErrors(20, degrees=0.25),
}
RADARS = ("long_range", "plot")
