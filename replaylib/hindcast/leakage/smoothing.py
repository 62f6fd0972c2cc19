"""Detection of a series that is a moving mean, without the series that it was made from."""

from collections.abc import Sequence

import numpy as np

MAX_NOTCH_RATIO = 0.1  # A moving mean has about 0.03, and a measured series about 1.
_PERIOD_COUNT = 24
_SHOULDER_BINS = (18, 20, 28, 30)  # The harmonics of a weekly cycle cannot raise them all.
_MIN_SEGMENT_COUNT, _MAX_SEGMENT_COUNT = 10, 64


def find_moving_mean(values: np.ndarray, lengths: Sequence[int]) -> int | None:
    """Return the longest of ``lengths`` over which ``values`` is a moving mean, if there is one.

    A mean of n steps removes the period n. So Welch's spectrum of the changes is compared, at that
    period, with the lowest of its values on either side.
    """
    changes = np.diff(values)
    for length in sorted(lengths, reverse=True):
        size = _PERIOD_COUNT * length
        starts = np.arange(0, len(changes) - size, size // 2)
        segments = changes[starts[:: len(starts) // _MAX_SEGMENT_COUNT + 1, None] + np.arange(size)]
        # A value that is held for several steps has the same notch, and is no leak.
        is_usable = np.isfinite(segments).all(axis=1) & (np.mean(segments != 0, axis=1) > 0.5)
        if length < 3 or is_usable.sum() < _MIN_SEGMENT_COUNT:
            continue
        spectra = np.fft.rfft(segments[is_usable] * np.hanning(size))
        power = abs(spectra[:, [_PERIOD_COUNT, *_SHOULDER_BINS]]) ** 2
        notch, *shoulders = np.log(power + 1e-12).mean(axis=0)
        if notch < np.log(MAX_NOTCH_RATIO) + min(shoulders):
            return length
    return None
