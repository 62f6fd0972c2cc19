"""Degree-day snow, a soil store and three linear reservoirs. Depths are in mm."""

import math
import operator
from functools import lru_cache, reduce
from typing import NamedTuple

import numpy as np

BAND_OFFSETS_C = np.array([-4.0, -2.0, 0.0, 2.0, 4.0])
MELT_MM_PER_DEGREE_DAY = 3.0
EVAPORATION_MM_PER_DEGREE_DAY = 0.25
SOIL_CAPACITY_MM = 200.0
RESERVOIR_DAYS = (1.5, 5.0, 30.0)


def compute_snow_fraction(temp_c: np.ndarray) -> np.ndarray:
    """Return the fraction of precipitation that is snow: 1 up to 0 °C, and 0 from 2 °C."""
    return (1 - 0.5 * temp_c).clip(0.0, 1.0)


def compute_snow_gain(precip_mm: np.ndarray, temp_c: np.ndarray, *, step_days: float) -> np.ndarray:
    """Return snowfall minus potential melt, with a new first axis for the 5 elevation bands."""
    band_c = np.add.outer(BAND_OFFSETS_C, temp_c)
    gain = precip_mm * compute_snow_fraction(band_c)
    gain -= MELT_MM_PER_DEGREE_DAY * step_days * band_c.clip(0, np.inf)
    return gain


class CatchmentState(NamedTuple):
    """The state of a catchment after each step. The last axis is the step.

    Attributes:
        snowpack: the snow in each elevation band.
        soil: the soil water storage.
        water: rain and melt over about the last day.
        runoff: the part of ``water`` that ran off.
        reservoirs: the outflow of each reservoir, per day.
    """

    snowpack: np.ndarray
    soil: np.ndarray
    water: np.ndarray
    runoff: np.ndarray
    reservoirs: np.ndarray

    def select_steps(self, steps: np.ndarray) -> CatchmentState:
        """Return the state after each of ``steps``."""
        return CatchmentState(*(store.take(steps, axis=-1) for store in self))

    @property
    def wetness(self) -> np.ndarray:
        """The fraction of new water that runs off."""
        return (self.soil / SOIL_CAPACITY_MM) ** 2


class Catchment:
    """Incremental catchment simulation that keeps its state history."""

    def __init__(self, steps_per_day: int) -> None:
        self._step_days = 1 / steps_per_day
        self._weather = np.empty((2, 0))
        # The first state is the one before the first step.
        self._states = CatchmentState(
            snowpack=np.zeros((len(BAND_OFFSETS_C), 1)),
            soil=np.array([SOIL_CAPACITY_MM / 2]),
            water=np.zeros(1),
            runoff=np.zeros(1),
            reservoirs=np.ones((len(RESERVOIR_DAYS), 1)),
        )

    def advance(self, precip_mm: np.ndarray, temp_c: np.ndarray) -> CatchmentState:
        """Return the state after each step of the weather. Missing precipitation counts as 0.

        If a late value has filled a gap since the last call, the simulation is rerun from that
        step.
        """
        weather = np.array([np.where(np.isnan(precip_mm), 0, precip_mm), temp_c])
        simulated_count = self._weather.shape[1]
        was_backfilled = (weather[:, :simulated_count] != self._weather).any(axis=0)
        if was_backfilled.any():
            simulated_count = int(was_backfilled.argmax())
            self._states = CatchmentState(
                *(store[..., : simulated_count + 1] for store in self._states)
            )
        self._weather = weather
        if len(precip_mm) > simulated_count:
            stores = np.hstack([store[..., -1] for store in self._states])
            new_weather = weather[:, simulated_count:]
            new_state = _simulate_steps(stores.tobytes(), new_weather.tobytes(), self._step_days)
            pairs = zip(self._states, new_state, strict=True)
            self._states = CatchmentState(*(np.concatenate(pair, axis=-1) for pair in pairs))
        return CatchmentState(*(store[..., 1:] for store in self._states))


@lru_cache(maxsize=64)  # Each run at a site simulates the same steps.
def _simulate_steps(previous_stores: bytes, weather: bytes, step_days: float) -> CatchmentState:
    """Simulate the steps that follow a state. The arrays are passed as bytes, to be hashable.

    Args:
        previous_stores: the concatenated fields of the latest ``CatchmentState``.
        weather: the precipitation of each step, and then the temperature.
        step_days: the length of a step.
    """
    stores, band_count = np.frombuffer(previous_stores), len(BAND_OFFSETS_C)
    soil, water, runoff = stores[band_count : band_count + 3]
    previous_state = CatchmentState(
        stores[:band_count], soil, water, runoff, stores[band_count + 3 :]
    )
    precip_mm, temp_c = np.frombuffer(weather).reshape(2, -1)
    gains = compute_snow_gain(precip_mm, temp_c, step_days=step_days)
    snowpack = np.array(
        [_simulate_snowpack(*band) for band in zip(previous_state.snowpack, gains, strict=True)]
    )
    total_snow = np.column_stack([previous_state.snowpack, snowpack]).sum(axis=0)
    water = precip_mm - (total_snow[1:] - total_snow[:-1]) / len(snowpack)
    evaporation_retention = (
        1 - EVAPORATION_MM_PER_DEGREE_DAY * step_days * np.maximum(temp_c, 0) / SOIL_CAPACITY_MM
    )
    soil, runoff = _simulate_soil(float(previous_state.soil), water, evaporation_retention)
    reservoirs = []
    for outflow, residence_days in zip(previous_state.reservoirs, RESERVOIR_DAYS, strict=True):
        retention = math.exp(-step_days / residence_days)
        reservoirs.append(
            _simulate_reservoir(outflow, runoff / step_days * (1 - retention), retention=retention)
        )
    return CatchmentState(
        snowpack=snowpack,
        soil=soil,
        water=_simulate_reservoir(float(previous_state.water), water, retention=1 - step_days),
        runoff=_simulate_reservoir(float(previous_state.runoff), runoff, retention=1 - step_days),
        reservoirs=np.array(reservoirs),
    )


def _simulate_snowpack(depth: float, gains: np.ndarray) -> list[float]:
    """Return one band's snow depth after each step. Melt is limited to the current depth."""
    depth = float(depth)
    return [depth := depth + gain if depth > -gain else 0.0 for gain in gains.tolist()]


def _simulate_soil(
    soil: float, water: np.ndarray, evaporation_retention: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the soil storage and runoff at each step. Runoff increases with the storage."""
    soils, runoffs = [], []
    for inflow, retention in zip(water.tolist(), evaporation_retention.tolist(), strict=True):
        saturation = soil / SOIL_CAPACITY_MM
        filled = soil + inflow * (1.0 - saturation * saturation)
        if filled > SOIL_CAPACITY_MM:
            filled = SOIL_CAPACITY_MM
        runoffs.append(inflow - (filled - soil))
        soil = filled * retention
        soils.append(soil)
    return np.array(soils), np.array(runoffs)


def _simulate_reservoir(level: float, inflows: np.ndarray, *, retention: float) -> np.ndarray:
    """Return the level of a linear reservoir after each step: level * retention + inflow."""
    if retention == 0:
        return inflows
    level = float(level)
    return np.array([level := level * retention + inflow for inflow in inflows.tolist()])


class WeatherOutlook(NamedTuple):
    """Future weather sequences, reduced to terms independent of the current snowpack.

    The last two axes are (lead day or term, sequence).

    Attributes:
        terms: the rows of ``supply``, then those of ``degree_days``, then a row of ones.
        melt_capacity: the depth of an existing snowpack that would have melted by the end of each
            day, in each elevation band.
    """

    terms: np.ndarray
    melt_capacity: np.ndarray

    @property
    def supply(self) -> np.ndarray:
        """The cumulative rain and melt by the end of each day, given no snowpack at the start."""
        return self.terms[..., : self.melt_capacity.shape[-2], :]

    @property
    def degree_days(self) -> np.ndarray:
        """Each day's degrees above freezing."""
        return self.terms[..., self.melt_capacity.shape[-2] : -1, :]

    @classmethod
    def from_daily_weather(
        cls, precip_mm: np.ndarray, temp_c: np.ndarray, snow_gain: np.ndarray | None = None
    ) -> WeatherOutlook:
        """Build an outlook from daily total ``precip_mm`` and daily mean ``temp_c``.

        ``snow_gain`` is their ``compute_snow_gain``, if the caller has computed it.
        """
        if snow_gain is None:
            snow_gain = compute_snow_gain(precip_mm, temp_c, step_days=1)
        *issue_shape, n_days, n_sequences = precip_mm.shape
        terms = np.ones((*issue_shape, 2 * n_days + 1, n_sequences))
        terms[..., n_days:-1, :] = np.maximum(temp_c, 0)
        melt_capacity = np.empty(snow_gain.shape)
        total_precip = total_gain = lowest_gain = np.zeros(())
        for day in range(n_days):
            total_precip = total_precip + precip_mm[..., day, :]
            total_gain = total_gain + snow_gain[..., day, :]
            lowest_gain = np.minimum(lowest_gain, total_gain)
            new_snowpack = (total_gain - lowest_gain).sum(axis=0) / len(snow_gain)
            terms[..., day, :] = total_precip - new_snowpack
            np.negative(lowest_gain, out=melt_capacity[..., day, :])
        return cls(terms, melt_capacity)

    def select_sequences(self, sequences: np.ndarray) -> WeatherOutlook:
        """Select the sequences with the indices ``sequences``."""
        return WeatherOutlook(*[part.take(sequences, axis=-1) for part in self])

    def compute_water_input(self, snowpack: np.ndarray) -> np.ndarray:
        """Return cumulative rain and melt by each day's end, given each band's ``snowpack``."""
        melt = self.compute_snowpack_melt(snowpack)
        return self.supply if melt is None else self.supply + melt

    def compute_snowpack_melt(self, snowpack: np.ndarray) -> np.ndarray | None:
        """Return the mean cumulative melt of the bands of ``snowpack``; ``None`` if all are 0."""
        (snow_bands,) = snowpack.reshape(len(snowpack), -1).any(axis=1).nonzero()
        melts = [np.minimum(self.melt_capacity[band], snowpack[band]) for band in snow_bands]
        return reduce(operator.iadd, melts) * (1 / len(snowpack)) if melts else None
