"""Seeded random nets that are full of aliasing: in-place chains, fan-outs, joins and sharing."""

import math
import random

import caffelike


class RandomNet:
    """`text` is a prototxt whose inputs are `x0` and `label`; `names` are the blobs it names."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        pick = self.random.choice
        self.batch, self.lines, self.shapes = pick([1, 2, 3]), [], {}
        self.shapes["x0"] = (pick([1, 3, 9, 20]), pick([7, 10, 13]), pick([6, 9, 12]))
        dims = ", ".join(map(str, (self.batch, *self.shapes["x0"])))
        self.names = ["x0"]
        self.lines.append(
            'force_backward: true layer { name: "input" type: "Input" top: "x0" top: "label" '
            f"input_param {{ shape {{ dim: [{dims}] }} shape {{ dim: {self.batch} }} }} }}"
        )
        current = self.convolution("x0")
        blocks = [self.convolution, self.residual, self.inception, self.pooling, self.lrn]
        for _ in range(self.random.randint(2, 4)):
            current = self.chain(pick(blocks)(current))
        scores = self.add("InnerProduct", [current], f"inner_product_param {{ {self.learned(5)} }}")
        self.add("SoftmaxWithLoss", [scores, "label"])
        self.text = "\n".join(self.lines)

    def add(self, kind, bottoms, settings="", shape=None, in_place=False):
        top = bottoms[0] if in_place else f"x{len(self.lines)}"
        wiring = " ".join(f'bottom: "{name}"' for name in bottoms)
        name = f"layer{len(self.lines)}"
        self.lines.append(
            f'layer {{ name: "{name}" type: "{kind}" {wiring} top: "{top}" {settings} }}'
        )
        self.shapes[top] = shape or self.shapes[bottoms[0]]
        self.names += [] if in_place else [top]
        return top

    @staticmethod
    def learned(outputs):
        fillers = 'weight_filler { type: "msra" } bias_filler { type: "gaussian" std: 0.3 }'
        return f"num_output: {outputs} {fillers}"

    def convolution(self, bottom, outputs=None, keeps_size=False):
        pick, (channels, *space) = self.random.choice, self.shapes[bottom]
        kernel, stride = pick([1, 3, 3, 5]), 1 if keeps_size or min(space) < 6 else pick([1, 1, 2])
        outputs = outputs or pick([channels, 8, 16, 19, 40])
        groups = pick([n for n in (1, 1, 2, channels) if channels % n == outputs % n == 0])
        window = f"kernel_size: {kernel} stride: {stride} pad: {kernel // 2} group: {groups}"
        settings = f"convolution_param {{ {self.learned(outputs)} {window} }}"
        shape = (outputs, *((size - 1) // stride + 1 for size in space))
        return self.add("Convolution", [bottom], settings, shape)

    def chain(self, name):
        """A few elementwise layers, mostly in place."""
        uniform = 'type: "uniform" min: 0.5 max: 1.5'
        scale = (
            f"scale_param {{ bias_term: true filler {{ {uniform} }} bias_filler {{ {uniform} }} }}"
        )
        norm = "batch_norm_param { use_global_stats: false }"
        options = [
            [("BatchNorm", norm), ("Scale", scale), ("ReLU", "")],
            [("BatchNorm", "batch_norm_param { use_global_stats: true eps: 2 }"), ("Scale", scale)],
            [("BatchNorm", norm), ("Scale", scale)],
            [("ReLU", ""), ("Dropout", "dropout_param { dropout_ratio: 0.3 }")],
            [("ReLU", "relu_param { negative_slope: -0.2 }"), ("TanH", "")],
            [("Scale", scale), ("PReLU", "")],
            [("ReLU", "")],
            [],
        ]
        for kind, settings in self.random.choice(options):
            name = self.add(kind, [name], settings, in_place=self.random.random() < 0.75)
        return name

    def residual(self, bottom):
        branch = self.chain(self.convolution(bottom, self.shapes[bottom][0], keeps_size=True))
        operation = self.random.choice(["SUM", "SUM", "SUM", "PROD"])
        bottoms = self.random.sample([bottom, branch], 2)
        return self.add("Eltwise", bottoms, f"eltwise_param {{ operation: {operation} }}")

    def inception(self, bottom):
        branches = [self.chain(self.convolution(bottom, keeps_size=True)) for _ in range(2)]
        branches += [bottom] * self.random.randint(0, 1)
        shape = (sum(self.shapes[name][0] for name in branches), *self.shapes[bottom][1:])
        return self.add("Concat", branches, shape=shape)

    def pooling(self, bottom):
        method = self.random.choice(["MAX", "AVE"])
        return self.add(
            "Pooling", [bottom], f"pooling_param {{ pool: {method} kernel_size: 3 pad: 1 }}"
        )

    def lrn(self, bottom):
        region = self.random.choice(["ACROSS_CHANNELS", "WITHIN_CHANNEL"])
        return self.add("LRN", [bottom], f"lrn_param {{ local_size: 3 norm_region: {region} }}")


class Flip(caffelike.Layer):
    def reshape(self, bottom, top):
        top[0].reshape(*bottom[0].shape)

    def forward(self, bottom, top):
        top[0].data[...] = -bottom[0].data

    def backward(self, top, propagate_down, bottom):
        if propagate_down[0]:
            bottom[0].diff[...] = -top[0].diff


class Size(tuple):
    """An axis' size in each turn of a net's life."""

    @property
    def fixed(self):
        """The size if it never changes, else 0."""
        return self[0] if len(set(self)) == 1 else 0


def sized(function, *sizes):
    return Size(map(function, *sizes))


def product(sizes):
    return sized(lambda *each: math.prod(each), *sizes)


class VariedNet(RandomNet):
    """Images and sequences through most layers that fuse, at sizes that may change each turn.

    `inputs` has the inputs' shapes, in `Size`s. Those in `flags` hold zeros and ones.
    """

    VISITS = (0, 1, 2, 3, 1, 2, 1, 3, 2)  # which of four sizes each turn has
    TURNS = len(VISITS)
    WIDTHS = (1, 2, 3, 4, 8, 8, 12, 16, 16, 19, 24, 32, 40, 70)
    UNARY = (
        *[("ReLU", "")] * 5,
        ("ReLU", "relu_param { negative_slope: 0.1 }"),
        ("Power", "power_param { scale: -0.5 shift: 0.3 }"),
        ("Dropout", "dropout_param { dropout_ratio: 0.3 }"),
        *((kind, "") for kind in ("GELU", "TanH", "Sigmoid", "Swish", "HardSwish", "ELU")),
    )

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick, self.lines, self.names = self.random.choice, [], []
        self.shapes, self.inputs, self.flags, self.shared = {}, {}, set(), {}
        self.resizes = self.chance(0.45)
        batch, width = self.drawn(1, 1, 2, 3, 5), self.constant(self.pick(self.WIDTHS))
        if self.chance(0.6):
            space = [self.drawn(1, 2, 5, 7, 8, 13, 20, 33) for _ in range(2)]
            current = self.input((batch, width, *space))
        elif self.chance(0.75):
            current = self.input((batch, self.drawn(1, 2, 7, 16, 33, 70, 140), width))
        else:
            current = self.input((self.drawn(1, 2, 7, 64, 300), width))
        blocks = [self.weighted] * 5 + [self.normalization] * 3 + [self.residual] * 2
        blocks += [self.gate, self.inception, self.halves, self.pooling, self.rearranged]
        blocks += [self.attention, self.recurrent, self.combined, self.side_loss, self.eager]
        for _ in range(self.random.randint(2, 6)):
            current = self.chain(self.pick(blocks)(current))
        self.add("Power", [current])  # so that some output is no loss
        self.text = "\n".join(self.lines)

    def chance(self, probability):
        return self.random.random() < probability

    def constant(self, size):
        return Size([size] * self.TURNS)

    def drawn(self, *choices):
        """Sizes far apart need new plans, and near ones may share one."""
        size = self.pick(choices)
        if not (self.resizes and self.chance(0.8)):
            return self.constant(size)
        near = range(size + 1, size + 5) if self.chance(0.6) else choices
        sizes = [self.pick(near) for _ in range(4)]
        return Size(sizes[visit] for visit in self.VISITS)

    def input(self, shape, holds_flags=False):
        name = f"x{len(self.lines)}"
        self.shapes[name] = self.inputs[name] = shape
        self.flags |= {name} if holds_flags else set()
        first = [size[0] for size in shape]
        return self.add("Input", [], f"input_param {{ shape {{ dim: {first} }} }}", shape)

    def add(self, kind, bottoms, settings="", shape=None, in_place=False):
        if len(bottoms) > 1 and self.chance(0.08):
            flags = self.random.sample(["false", *["true"] * (len(bottoms) - 1)], len(bottoms))
            settings += f" propagate_down: [{', '.join(flags)}]"
        if not in_place and bottoms and self.chance(0.03):
            settings += " loss_weight: 0.3"
        return super().add(kind, bottoms, settings, shape, in_place)

    def params(self, count, *signature):
        """Some are frozen, and layers of one signature may share theirs."""
        specs = [f"lr_mult: {int(self.chance(0.85))}" for _ in range(count)]
        named = [f'name: "p{len(self.lines)}_{i}" {spec}' for i, spec in enumerate(specs)]
        if signature not in self.shared or self.chance(0.5):
            self.shared[signature] = named
        return " ".join(f"param {{ {spec} }}" for spec in self.shared[signature])

    def resized(self, name, axis, size):
        shape = list(self.shapes[name])
        shape[axis] = size
        return tuple(shape)

    def channel_axis(self, name):
        """Of an image or a sequence, if its size is fixed."""
        shape = self.shapes[name]
        axis = 1 if len(shape) == 4 else len(shape) - 1
        return axis if shape[axis].fixed else None

    def weighted(self, bottom, outputs=None, keeps_size=False):
        if (axis := self.channel_axis(bottom)) is None:
            return self.add("TanH", [bottom])
        shape, has_bias = self.shapes[bottom], self.chance(0.7)
        outputs = outputs or self.pick([shape[axis].fixed, self.pick(self.WIDTHS)])
        if len(shape) == 4 and (keeps_size or self.chance(0.95) or not product(shape[1:]).fixed):
            return self.windowed(bottom, outputs, has_bias, keeps_size)
        is_turned, inputs = self.chance(0.2), product(shape[axis:])
        settings = (
            f"{self.learned(outputs)} axis: {axis} bias_term: {has_bias} transpose: {is_turned}"
        )
        params = self.params(1 + has_bias, inputs, settings)
        shape = (*shape[:axis], self.constant(outputs))
        return self.add(
            "InnerProduct", [bottom], f"{params} inner_product_param {{ {settings} }}", shape
        )

    def windowed(self, bottom, outputs, has_bias, keeps_size):
        batch, channels, *space = self.shapes[bottom]
        kind = "Deconvolution" if self.chance(0.2) else "Convolution"
        kernel, dilation = self.pick([1, 1, 1, 3, 3, 3, 5]), self.pick([1, 1, 1, 1, 2])
        stride, pad = 1 if keeps_size else self.pick([1, 1, 2, 2, 3]), kernel // 2 * dilation
        if kind == "Convolution":
            space = [sized(lambda n: (n - 1) // stride + 1, size) for size in space]
        else:
            stride = stride if max(map(max, space)) < 21 else 1
            kernel += stride > 1 and self.pick([0, 1, stride])
            reach = dilation * (kernel - 1) + 1 - 2 * pad
            space = [sized(lambda n: (n - 1) * stride + reach, size) for size in space]
        divisors = (1, 1, 2, channels.fixed, channels.fixed)
        groups = self.pick([n for n in divisors if channels.fixed % n == outputs % n == 0])
        settings = (
            f"{self.learned(outputs)} kernel_size: {kernel} group: {groups} bias_term: {has_bias}"
        )
        params = self.params(1 + has_bias, kind, channels, settings)
        settings += f" stride: {stride} pad: {pad} dilation: {dilation}"
        shape = (batch, self.constant(outputs), *space)
        return self.add(kind, [bottom], f"{params} convolution_param {{ {settings} }}", shape)

    def chain(self, name):
        steps = [self.unary] * 4 + [self.affine] * 2 + [self.batch_norm, self.prelu]
        usual = [self.batch_norm, self.affine, self.unary]
        for step in (
            usual
            if self.chance(0.2)
            else self.random.choices(steps, k=self.pick([0, 0, 1, 1, 2, 3]))
        ):
            if layer := step(self.shapes[name]):
                in_place = name not in self.inputs and self.chance(0.6)
                name = self.add(layer[0], [name], layer[1], in_place=in_place)
        return name

    def unary(self, shape):
        return self.pick(self.UNARY)

    def prelu(self, shape):
        is_shared = not shape[1].fixed or self.chance(0.3)
        return "PReLU", f"prelu_param {{ channel_shared: {is_shared} }}"

    def batch_norm(self, shape):
        settings = self.pick(["", "", "use_global_stats: true", "use_global_stats: false"])
        return shape[1].fixed and ("BatchNorm", f"batch_norm_param {{ eps: 0.1 {settings} }}")

    def axes(self, shape):
        """A first axis and a count: often the channels."""
        if self.chance(0.6):
            return 1 if len(shape) == 4 else len(shape) - 1, 1
        axis = self.random.randrange(len(shape))
        return axis, self.random.randint(1, len(shape) - axis)

    def affine(self, shape):
        axis, count = self.axes(shape)
        count *= all(size.fixed for size in shape[axis : axis + count])
        settings, lined_up = f"axis: {axis} num_axes: {count}", shape[axis : axis + count]
        if self.chance(0.3):
            return "Bias", f"{self.params(1, 'Bias', lined_up)} bias_param {{ {settings} }}"
        has_bias = self.chance(0.7)
        params = self.params(1 + has_bias, "Scale", lined_up, has_bias)
        return "Scale", f"{params} scale_param {{ {settings} bias_term: {has_bias} }}"

    def normalization(self, bottom):
        shape = self.shapes[bottom]
        axis, count = self.axes(shape)
        is_affine = all(size.fixed for size in shape[axis : axis + count]) and self.chance(0.8)
        norm = f"axis: {axis} num_axes: {count} eps: 0.1 affine: {is_affine}"
        options = [("LayerNorm", f"layer_norm_param {{ {norm} }}")] * 3
        options += [("Softmax", f"softmax_param {{ axis: {axis} }}")] * 2
        if (channels := shape[1].fixed) and len(shape) == 4:
            groups = self.pick([n for n in (1, 2, channels) if channels % n == 0])
            wide, shared = self.chance(0.5), f"channel_shared: {self.chance(0.5)}"
            options += [
                ("GroupNorm", f"group_norm_param {{ num_groups: {groups} eps: 0.1 }}"),
                ("MVN", f"mvn_param {{ across_channels: {wide} normalize_variance: false }}"),
                ("Normalize", f"norm_param {{ across_spatial: {wide} {shared} eps: 0.1 }}"),
                ("LRN", "lrn_param { local_size: 3 }"),
            ]
        kind, settings = self.pick(options)
        may_be_in_place = (
            kind in ("LayerNorm", "Softmax", "GroupNorm") and bottom not in self.inputs
        )
        return self.add(kind, [bottom], settings, in_place=may_be_in_place and self.chance(0.3))

    def alike(self, name):
        """Any blob of that one's shape, itself included."""
        return self.pick(
            [
                other
                for other in self.names
                if self.shapes[other] == self.shapes[name] and other not in self.flags
            ]
        )

    def branch(self, bottom, outputs=None):
        return self.chain(self.weighted(bottom, outputs, keeps_size=True))

    def eltwise(self, bottoms, shape):
        self.random.shuffle(bottoms)
        weights = f"coeff: {[self.pick([1, -1, 0.5]) for _ in bottoms]}"
        settings = self.pick(["", "", "", weights, "operation: PROD"])
        return self.add("Eltwise", bottoms, f"eltwise_param {{ {settings} }}", shape)

    def residual(self, bottom):
        shape = self.shapes[bottom]
        branch = self.normalization(self.add("Power", [bottom])) if self.chance(0.15) else bottom
        branch = self.branch(branch) if self.chance(0.3) else branch
        axis = self.channel_axis(bottom)
        return self.eltwise([bottom, self.branch(branch, axis and shape[axis].fixed)], shape)

    def combined(self, bottom):
        others = [self.alike(bottom) for _ in range(self.pick([1, 1, 2]))]
        return self.eltwise([bottom, *others], self.shapes[bottom])

    def gate(self, bottom):
        """A reduction along any axes, broadcast back."""
        shape = self.shapes[bottom]
        axes = sorted(self.random.sample(range(len(shape)), self.random.randint(1, len(shape))))
        reduced = tuple(self.constant(1) if a in axes else n for a, n in enumerate(shape))
        settings = f"reduction_param {{ operation: MEAN axes: {axes} keep_dims: true }}"
        small = self.chain(self.add("Reduction", [self.alike(bottom)], settings, reduced))
        return self.eltwise([bottom, small], shape)

    def concat(self, parts, axis):
        size = sized(lambda *each: sum(each), *(self.shapes[name][axis] for name in parts))
        return self.add(
            "Concat", parts, f"concat_param {{ axis: {axis} }}", self.resized(parts[0], axis, size)
        )

    def inception(self, bottom):
        if (axis := self.channel_axis(bottom)) is None or self.chance(0.25):
            axis = self.random.randrange(len(self.shapes[bottom]))
            return self.concat([self.chain(self.add("Power", [bottom])), self.alike(bottom)], axis)
        parts = [self.branch(bottom) for _ in range(self.pick([1, 2]))]
        parts.append(self.pick([bottom, self.branch(parts[0])]) if len(parts) == 1 else bottom)
        return self.concat(self.random.sample(parts, self.pick([2, len(parts)])), axis)

    def halves(self, bottom):
        shape = self.shapes[bottom]
        axis, _ = self.axes(shape)
        if min(shape[axis]) < 2:
            return bottom
        point, second = self.pick([1, min(shape[axis]) // 2]), f"x{len(self.lines)}b"
        settings = f'top: "{second}" slice_param {{ axis: {axis} slice_point: {point} }}'
        first = super().add(
            "Slice", [bottom], settings, self.resized(bottom, axis, self.constant(point))
        )
        self.shapes[second] = self.resized(bottom, axis, sized(lambda n: n - point, shape[axis]))
        self.names.append(second)
        parts = [self.chain(first), self.chain(second)]
        if self.shapes[first] == self.shapes[second] and self.chance(0.7):
            return self.eltwise(parts, self.shapes[first])
        return self.concat(self.random.sample(parts, 2), axis)

    def pooling(self, bottom):
        shape = self.shapes[bottom]
        if len(shape) != 4:
            return self.weighted(bottom)
        if self.chance(0.8):
            return super().pooling(bottom)
        settings = "pooling_param { pool: AVE global_pooling: true }"
        return self.add("Pooling", [bottom], settings, (*shape[:2], *[self.constant(1)] * 2))

    def permuted(self, bottom, order):
        shape = tuple(self.shapes[bottom][axis] for axis in order)
        return self.add("Permute", [bottom], f"permute_param {{ order: {order} }}", shape)

    def rearranged(self, bottom):
        count = len(self.shapes[bottom])
        if self.chance(0.5):
            return self.sequence(bottom)
        return self.permuted(bottom, self.random.sample(range(count), count))

    def sequence(self, bottom):
        """An image's pixels, or a matrix' rows."""
        shape = self.shapes[bottom]
        if len(shape) == 3:
            return bottom
        if len(shape) == 2:
            settings = "reshape_param { shape { dim: 1 } num_axes: 0 }"
            return self.add("Reshape", [bottom], settings, (self.constant(1), *shape))
        flat = (*shape[:2], product(shape[2:]))
        return self.permuted(
            self.add("Flatten", [bottom], "flatten_param { axis: 2 }", flat), [0, 2, 1]
        )

    def attention(self, bottom):
        bottom = self.sequence(bottom)
        batch, length, width = self.shapes[bottom]
        if not width.fixed or max(length) > 450:
            return bottom
        parts = [self.weighted(bottom, width.fixed) if self.chance(0.6) else bottom for _ in "qkv"]
        heads = self.pick([n for n in (1, 2, 4) if width.fixed % n == 0])
        settings = f"num_heads: {heads} causal: {self.chance(0.4)}"
        if self.chance(0.4):
            full, adds = (batch, self.constant(heads), length, length), self.chance(0.5)
            shape = tuple(self.pick([size, self.constant(1)]) for size in full)
            mask = self.input(shape, holds_flags=not adds)
            parts.append(self.add("TanH", [mask]) if adds else mask)
            settings += " mask_mode: ADD" * adds
        return self.add(
            "Attention", parts, f"attention_param {{ {settings} }}", self.shapes[bottom]
        )

    def recurrent(self, bottom):
        bottom = self.sequence(bottom)
        steps, streams, width = self.shapes[bottom]
        if not width.fixed or max(steps) > 40:
            return bottom
        outputs, kind = self.pick(self.WIDTHS), self.pick(["LSTM", "RNN"])
        bottoms = [bottom, self.input((steps, streams), holds_flags=True)]
        bottoms += [self.input((streams, self.constant(3)))] if self.chance(0.2) else []
        shape = (steps, streams, self.constant(outputs))
        return super().add(kind, bottoms, f"recurrent_param {{ {self.learned(outputs)} }}", shape)

    def eager(self, bottom):
        """It cuts the pass into two stretches."""
        return self.add(
            "Python", [bottom], f'python_param {{ module: "{__name__}" layer: "Flip" }}'
        )

    def side_loss(self, bottom):
        shape = self.shapes[bottom]
        if self.chance(0.5):
            super().add("EuclideanLoss", [bottom, self.alike(bottom)], "loss_weight: 0.1")
        else:
            axis = self.pick([1, len(shape) - 1])
            if min(shape[axis]) < 2:
                return bottom
            labels = self.input(self.resized(bottom, axis, self.constant(1)), holds_flags=True)
            super().add("SoftmaxWithLoss", [bottom, labels], f"softmax_param {{ axis: {axis} }}")
        self.shapes[self.names[-1]] = ()
        return bottom
