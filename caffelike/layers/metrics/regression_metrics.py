"""The metrics of predicted numbers."""

from __future__ import annotations

from collections.abc import Iterator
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


@register("RegressionMetrics", bottoms=2, tops=(1, None))
class RegressionMetrics(PooledMetrics):
    """Predicted and true numbers give the [metrics](metrics.md) that the tops name.

    They are `rmse`, `mae` and `r2`. If an item has several numbers, each is scored by itself and
    the scores are averaged. A true value that is not finite does not count.
    """

    offers = MappingProxyType({"rmse": LOWER, "mae": LOWER, "r2": HIGHER})
    badness = "absolute error"

    def compare_batch(self, *bottoms: Array) -> Comparison:
        mean, std = self.target.mean, self.target.std
        predicted, truth = (by_item(x).astype(np.float64) * std + mean for x in bottoms)
        return self.compare(predicted, truth)

    def compare(self, predicted: Array, truth: Array) -> Comparison:
        guess, value = (by_item(x).astype(np.float64) for x in (predicted, truth))
        counts = np.isfinite(value)
        is_lost = counts & ~np.isfinite(guess)
        guess[is_lost] = np.nan
        guess[~counts] = value[~counts] = 0
        count, errors = counts.sum(0), np.abs(guess - value)
        mean = value.sum(0) / np.maximum(count, 1)
        totals = as_totals(
            count=count,
            lost=is_lost.sum(),
            errors=errors.sum(0),
            squares=np.square(errors).sum(0),
            mean=mean,
            spread=np.square(value - mean).sum(0, where=counts),
            least=value.min(0, where=counts, initial=np.inf),
            most=value.max(0, where=counts, initial=-np.inf),
        )
        badness = np.where(is_lost.any(1), np.inf, ratio(errors.sum(1), counts.sum(1)))
        return Comparison(totals, badness, predicted, truth)

    def merged(self, totals: Totals, more: Totals) -> Totals:
        """Spreads merge by Chan's rule: a plain sum of squares would drown in a large mean."""
        if totals["count"].shape != more["count"].shape:
            sizes = f"{totals['count'].size} and of {more['count'].size}"
            raise self.shape_error(f"cannot add up items of {sizes} numbers", "bottom")
        step = more["mean"] - totals["mean"]
        share = more["count"] / np.maximum(totals["count"] + more["count"], 1)
        sums = {name: totals[name] + more[name] for name in ("count", "lost", "errors", "squares")}
        return sums | as_totals(
            mean=totals["mean"] + step * share,
            spread=totals["spread"] + more["spread"] + step**2 * totals["count"] * share,
            least=np.minimum(totals["least"], more["least"]),
            most=np.maximum(totals["most"], more["most"]),
        )

    def figures(self, totals: Totals) -> dict[str, Array]:
        count, squares = totals["count"], totals["squares"]
        varies = totals["least"] < totals["most"]
        unexplained = np.where(varies, ratio(squares, totals["spread"]), np.sign(squares))
        by_column = {
            "rmse": np.sqrt(ratio(squares, count)),
            "mae": ratio(totals["errors"], count),
            "r2": np.where(count > 1, 1 - unexplained, np.nan),
        }
        known = count > 0
        return {name: ratio(x[known].sum(), known.sum()) for name, x in by_column.items()}

    def cautions(self, totals: Totals) -> Iterator[str]:
        yield from super().cautions(totals)
        if (totals["least"] == totals["most"]).any():
            yield f"`{self.name}` has seen only one true value, so `r2` says nothing"
