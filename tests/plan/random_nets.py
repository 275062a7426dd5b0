"""Seeded random nets that are full of aliasing: in-place chains, fan-outs, joins and sharing."""

import random


class RandomNet:
    """`text` is a prototxt whose inputs are `x0` and `label`; `names` are the blobs it names."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        pick = self.random.choice
        self.batch, self.lines, self.images = pick([1, 2, 3]), [], {}
        self.images["x0"] = (pick([1, 3, 9, 20]), pick([7, 10, 13]), pick([6, 9, 12]))
        dims = ", ".join(map(str, (self.batch, *self.images["x0"])))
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
        self.images[top] = shape or self.images[bottoms[0]]
        self.names += [] if in_place else [top]
        return top

    @staticmethod
    def learned(outputs):
        fillers = 'weight_filler { type: "msra" } bias_filler { type: "gaussian" std: 0.3 }'
        return f"num_output: {outputs} {fillers}"

    def convolution(self, bottom, outputs=None, keeps_size=False):
        pick, (channels, *space) = self.random.choice, self.images[bottom]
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
        branch = self.chain(self.convolution(bottom, self.images[bottom][0], keeps_size=True))
        operation = self.random.choice(["SUM", "SUM", "SUM", "PROD"])
        bottoms = self.random.sample([bottom, branch], 2)
        return self.add("Eltwise", bottoms, f"eltwise_param {{ operation: {operation} }}")

    def inception(self, bottom):
        branches = [self.chain(self.convolution(bottom, keeps_size=True)) for _ in range(2)]
        branches += [bottom] * self.random.randint(0, 1)
        shape = (sum(self.images[name][0] for name in branches), *self.images[bottom][1:])
        return self.add("Concat", branches, shape=shape)

    def pooling(self, bottom):
        method = self.random.choice(["MAX", "AVE"])
        return self.add(
            "Pooling", [bottom], f"pooling_param {{ pool: {method} kernel_size: 3 pad: 1 }}"
        )

    def lrn(self, bottom):
        region = self.random.choice(["ACROSS_CHANNELS", "WITHIN_CHANNEL"])
        return self.add("LRN", [bottom], f"lrn_param {{ local_size: 3 norm_region: {region} }}")
