"""Fault-injection options of the example, which test whether the checks detect each fault."""

from typing import Annotated

from pydantic import Field

from replaylib.inputs.yaml_file import StrictModel
from replaylib.tracking.example.sensors import Feed

_Scale = Annotated[float, Field(ge=0.01, le=100)]


class FusionConditions(StrictModel):
    """The conditions of a run, documented in ``replaylib.fusion_example``.

    The defaults are the nominal conditions.
    """

    miss_m: Annotated[float, Field(ge=0, le=5000)] = 150
    camera: bool = False
    radar_model_scale: _Scale = 1
    altitude_noise_scale: _Scale = 1
    mislabel_rate: Annotated[float, Field(ge=0, le=1)] = 0
    bunched_clutter: bool = False
    dropped_feed: Feed | None = None

    @property
    def nominal(self) -> FusionConditions:
        """The default conditions with the same ``camera``, which is not a fault."""
        return FusionConditions(camera=self.camera)

    def is_feed_disabled(self, feed: str) -> bool:
        """Return whether ``feed`` sends no reports."""
        return feed == self.dropped_feed or (feed == "camera" and not self.camera)


NOMINAL_CONDITIONS = FusionConditions()
