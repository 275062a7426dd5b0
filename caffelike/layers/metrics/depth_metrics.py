"""The metrics of depth maps, after Eigen, Puhrsch and Fergus (2014), section 4.3."""

from __future__ import annotations

from types import MappingProxyType

import numpy as np

from caffelike.engines.tensor import Array
from caffelike.layers.metrics.metric import (
    HIGHER,
    LOWER,
    Comparison,
    PooledMetrics,
    Totals,
    as_totals,
    by_item,
    ratio,
)
from caffelike.layers.registry import register
from caffelike.layers.site import Site

_THRESHOLDS = {f"delta{power}": 1.25**power for power in (1, 2, 3)}


@register("DepthMetrics", bottoms=(2, 3), tops=(1, None))
class DepthMetrics(PooledMetrics):
    """Predicted and true log depths give the [metrics](metrics.md) that the tops name.

    They are `abs_rel`, `rmse`, `silog`, `delta1`, `delta2` and `delta3`. A pixel counts where its
    true depth is finite and the optional third bottom, the mask, is not 0.
    """

    offers = MappingProxyType(
        dict.fromkeys(["abs_rel", "rmse", "silog"], LOWER) | dict.fromkeys(_THRESHOLDS, HIGHER)
    )
    badness = "abs_rel"

    def compare_batch(self, *bottoms: Array) -> Comparison:
        shape, scale = bottoms[0].shape, self.target.depth_scale
        with np.errstate(over="ignore"):
            predicted, truth = (np.exp(x.reshape(shape), dtype=float) / scale for x in bottoms[:2])
        for mask in bottoms[2:]:
            truth[mask.reshape(shape) == 0] = np.nan
        return self.compare(predicted, truth)

    def compare(self, predicted: Array, truth: Array) -> Comparison:
        guess, depth = (by_item(x).astype(np.float64) for x in (predicted, truth))
        counts = np.isfinite(depth) & (depth > 0)
        is_lost = counts & ~(np.isfinite(guess) & (guess > 0))
        guess[is_lost] = np.nan
        guess[~counts] = depth[~counts] = 1  # which adds nothing to any error
        pixels = counts.sum(1)
        with np.errstate(over="ignore"):
            gaps = np.log(guess) - np.log(depth)
            centred = np.where(counts, gaps - ratio(gaps.sum(1), pixels)[:, None], 0)
            relative = (np.abs(guess - depth) / depth).sum(1)
            factors = np.maximum(guess / depth, depth / guess)[counts]
            totals = as_totals(
                count=pixels.sum(),
                lost=is_lost.sum(),
                pictures=np.count_nonzero(pixels),
                relative=relative.sum(),
                squares=np.square(guess - depth).sum(),
                silog=np.sqrt(ratio(np.square(centred).sum(1), pixels))[pixels > 0].sum(),
                **{name: (factors < limit).sum() for name, limit in _THRESHOLDS.items()},
            )
        badness = np.where(is_lost.any(1), np.inf, ratio(relative, pixels))
        return Comparison(totals, badness, predicted, truth)

    def figures(self, totals: Totals) -> dict[str, Array]:
        return {
            "abs_rel": ratio(totals["relative"], totals["count"]),
            "rmse": np.sqrt(ratio(totals["squares"], totals["count"])),
            "silog": ratio(totals["silog"], totals["pictures"]),
        } | {name: ratio(totals[name], totals["count"]) for name in _THRESHOLDS}

    def lint(self, site: Site) -> None:
        super().lint(site)
        if self.target.task == "depth" and len(site.bottom) < 3:
            hint = "give it the data layer's third top as its third bottom"
            site.warn(
                "odd-loss-input", "has no mask, so holes count as depths", "bottom", hint=hint
            )
