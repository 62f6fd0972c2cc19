"""The Nash-Sutcliffe and Kling-Gupta efficiencies, in the sample and in each resample.

Both are relative to a site's own variance. Pooling a large river with a small one would reward a
forecast for the difference between them, so several sites give the median of the per-site scores.
"""

from typing import NamedTuple

import numpy as np

from replaylib.stats.bootstrap import Resampler

_RELATIVE_TOLERANCE = 1e-12  # A variance below this fraction of the mean square is treated as zero.


class Efficiencies(NamedTuple):
    """NSE (Nash and Sutcliffe 1970) and KGE (Gupta et al. 2009). Both are 1 when perfect.

    NSE = 1 - Σ(f - o)² / Σ(o - mean o)²
    KGE = 1 - √((r - 1)² + (sd f / sd o - 1)² + (mean f / mean o - 1)²)
    """

    nse: np.ndarray
    kge: np.ndarray
    correlation: np.ndarray
    variability_ratio: np.ndarray
    bias_ratio: np.ndarray

    @classmethod
    def from_pairs(
        cls, *, forecast: np.ndarray, observed: np.ndarray, site: np.ndarray, resampler: Resampler
    ) -> Efficiencies:
        """Compute the scores. ``site`` is each row's site index. An undefined score is NaN."""
        sizes = np.bincount(site)
        site = (sizes > 0).cumsum()[site] - 1
        centre = np.bincount(site, observed) / sizes[sizes > 0]  # Centring avoids cancellation.
        f, o = forecast - centre[site], observed - centre[site]
        with np.errstate(divide="ignore", invalid="ignore"):
            n = resampler.compute_group_totals(site, np.ones(len(site)))
            mean_f, mean_o, ff, oo, fo = (
                resampler.compute_group_totals(site, values) / n
                for values in (f, o, f * f, o * o, f * o)
            )
            variance_f = _mask_negligible_variance(ff - mean_f**2, ff)
            variance_o = _mask_negligible_variance(
                oo - mean_o**2, oo + _RELATIVE_TOLERANCE * centre**2
            )
            nse = 1 - (ff - 2 * fo + oo) / variance_o
            correlation = (fo - mean_f * mean_o) / np.sqrt(variance_f * variance_o)
            variability_ratio, bias_ratio = (
                np.sqrt(variance_f / variance_o),
                (mean_f + centre) / (mean_o + centre),
            )
            kge = 1 - np.sqrt(
                (correlation - 1) ** 2 + (variability_ratio - 1) ** 2 + (bias_ratio - 1) ** 2
            )
        scores = nse, kge, correlation, variability_ratio, bias_ratio
        return cls(*map(_compute_site_median, scores))


def _mask_negligible_variance(variance: np.ndarray, mean_square: np.ndarray) -> np.ndarray:
    return np.where(variance > _RELATIVE_TOLERANCE * mean_square, variance, np.nan)


def _compute_site_median(scores: np.ndarray) -> np.ndarray:
    scores = np.where(np.isfinite(scores), scores, np.nan)
    if scores.shape[1] == 1:
        return scores[:, 0]
    scores.sort(axis=1)  # NaN sorts last. This is several times faster than ``np.nanmedian``.
    rows, count = np.arange(len(scores)), (~np.isnan(scores)).sum(axis=1)
    return (scores[rows, (count - 1) // 2] + scores[rows, count // 2]) / 2
