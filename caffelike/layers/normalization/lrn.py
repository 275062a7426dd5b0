"""Local response normalization."""

from __future__ import annotations

from caffelike.engines.calls import Lrn, PoolForward, Window
from caffelike.engines.formula import Expr, Formula, formula, power, sqrt
from caffelike.engines.tensor import Tensor
from caffelike.layers.base import Blobs, Builtin, Flags, Layout
from caffelike.layers.onnx_builder import OnnxBuilder
from caffelike.layers.registry import register
from caffelike.layers.shape_checks import tap_table
from caffelike.layers.site import Site
from caffelike.layers.traits import CAFFE, Role

BLOCK = "lrn_param"


@formula
def square(x: Expr) -> Expr:
    return x * x


@formula
def damping(mean_square: Expr, alpha: Expr, beta: Expr) -> Expr:
    return power(1 + alpha * mean_square, -beta)


@formula
def damping_by_roots(mean_square: Expr, alpha: Expr, beta: Expr) -> Expr:
    """For the usual beta of 0.75, at a fraction of the cost of a power."""
    root = sqrt(1 + alpha * mean_square)
    return 1 / (root * sqrt(root))


def _within_channel_formulas(factor: Formula) -> tuple[Formula, Formula]:
    @formula
    def lrn_within(x: Expr, mean_square: Expr, alpha: Expr, beta: Expr) -> Expr:
        return x * factor(mean_square, alpha, beta)

    @formula
    def lrn_within_terms(
        x: Expr, dy: Expr, mean_square: Expr, alpha: Expr, beta: Expr
    ) -> tuple[Expr, Expr]:
        direct = dy * factor(mean_square, alpha, beta)
        return direct, direct * x / (1 + alpha * mean_square)

    return lrn_within, lrn_within_terms


@formula
def lrn_within_gradient(x: Expr, direct: Expr, mean_pull: Expr, weight: Expr) -> Expr:
    return direct - weight * x * mean_pull


@register("LRN", bottoms=1, tops=1)
class LRN(Builtin):
    """Divides by a power of the squares nearby, across channels or within each one."""

    role = Role.NORMALIZATION
    comes_from = CAFFE
    is_hidden = "in training"
    keeps_positions = True
    blocks = (BLOCK,)
    layout = Layout.LIKE_BOTTOM
    in_place = "separate"

    def configure(self) -> None:
        self.settings = settings = self.layer_param.lrn_param
        self.size = self.positive(BLOCK, "local_size")
        self.within = settings.norm_region == settings.WITHIN_CHANNEL
        if self.within and self.size % 2 == 0:
            raise self.error(
                f"needs an odd `local_size` WITHIN_CHANNEL, not {self.size}", BLOCK, "local_size"
            )
        factor = damping_by_roots if settings.beta == 0.75 else damping
        self.normalize, self.terms = _within_channel_formulas(factor)

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        x = bottom[0]
        if x.ndim != 4 and (self.within or x.ndim != 3):
            wanted = "(N, C, H, W)" if self.within else "(N, C, H, W) or (C, H, W)"
            raise self.shape_error(
                f"needs a bottom {wanted}, but `{x.name}` is {x.shape}", "bottom"
            )
        self.batched = (1, *x.shape)[-4:]
        if self.within:
            table = tap_table(x.shape[2:], (self.size, self.size))
            self.works_on(table, "its windows listed", *self.blocks, "local_size")
        else:
            channels = (self.batched[1] + self.size, 4)  # as the `cpu` engine's narrowest vectors
            self.works_on(channels, "its channels padded", *self.blocks, "local_size")
        top[0].reshape(x.shape)

    def _across(self, x: Tensor, dy: Tensor | None, out: Tensor) -> None:
        settings = self.settings
        self.ops.run(Lrn(x, dy, out, self.size, settings.alpha, settings.beta, settings.k))

    def _local_mean(self, values: Tensor, out: Tensor) -> None:
        window = Window((self.size,) * 2, (1, 1), (self.size // 2,) * 2, (1, 1))
        self.ops.run(PoolForward(values, out, None, window, "average"))

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        x, y = bottom[0].read(self.batched), top[0].write(self.batched)
        if not self.within:
            return self._across(x, None, y)
        squares, mean_square = self.ops.scratch(x), self.saved("mean_square", x)
        self.ops.map(square, x, out=squares)
        self._local_mean(squares, mean_square)
        self.ops.map(self.normalize, x, mean_square, self.settings.alpha, self.settings.beta, out=y)

    def backward(self, top: Blobs, propagate_down: Flags, bottom: Blobs) -> None:
        if not propagate_down[0]:
            return None
        x, dy = bottom[0].read(self.batched), top[0].read_diff(self.batched)
        dx = bottom[0].write_diff(self.batched)
        if not self.within:
            return self._across(x, dy, dx)
        alpha, beta = self.settings.alpha, self.settings.beta
        direct, pull, mean_pull = (self.ops.scratch(x) for _ in range(3))
        mean_square = self.saved("mean_square", x)
        self.ops.map(self.terms, x, dy, mean_square, alpha, beta, out=(direct, pull))
        self._local_mean(pull, mean_pull)
        return self.ops.map(lrn_within_gradient, x, direct, mean_pull, 2 * alpha * beta, out=dx)

    def lint(self, site: Site) -> None:
        if self.within and self.settings.k != 1:
            message = "ignores `k`, which is always 1 with WITHIN_CHANNEL"
            site.warn("ignored-setting", message, BLOCK, "k")

    def to_onnx(self, onnx: OnnxBuilder, x: str) -> str:
        settings, size, ndim = self.settings, self.size, onnx.bottom[0].ndim
        # ONNX's own LRN is Caffe's across channels, but runtimes take only these settings.
        if not self.within and ndim == 4 and size % 2 and min(settings.alpha, settings.beta) > 0:
            return onnx.op(
                "LRN", x, size=size, alpha=settings.alpha, beta=settings.beta, bias=settings.k
            )
        squares = onnx.op("Mul", x, x)
        if self.within:
            window = {"kernel_shape": [size] * 2, "pads": [size // 2] * 4}
            mean, offset = onnx.op("AveragePool", squares, count_include_pad=1, **window), 1.0
        else:  # the channels become the depth of a volume
            added = [1] if ndim == 4 else [0, 1]
            window = {
                "kernel_shape": [size, 1, 1],
                "pads": [(size - 1) // 2, 0, 0, size // 2, 0, 0],
            }
            volume = onnx.op("Unsqueeze", squares, added)
            mean = onnx.op("AveragePool", volume, count_include_pad=1, **window)
            mean, offset = onnx.op("Squeeze", mean, added), settings.k
        base = onnx.op("Add", onnx.scaled(mean, settings.alpha), offset)
        return onnx.op("Mul", x, onnx.op("Pow", base, -settings.beta))
