"""One table of single layers, for the gradient checks and the comparisons with real Caffe.

tools/record_caffe_values.py imports it under Caffe's own Python 3.8, so it needs only NumPy.
`RandomState` gives the same numbers in every version.
"""

import zlib

import numpy as np

TRAIN, TEST = 0, 1


def normal(*shape, scale=1):
    return lambda random: scale * random.standard_normal(shape)


def uniform(*shape, low=0.1, high=1):
    return lambda random: random.uniform(low, high, shape)


def given(values):
    return lambda random: np.array(values)


class Case:
    """`caffe` says what Caffe 1.0 gets right: "all", only "forward", or "nothing"."""

    def __init__(self, kind, settings, *bottoms, tops=1, phase=TRAIN, caffe="all", smooth=True):
        self.kind, self.text = kind, f'type: "{kind}" {settings}'
        self.tops, self.phase, self.caffe, self.smooth = tops, phase, caffe, smooth
        self.bottoms = [self._draw(make, f"bottom{index}") for index, make in enumerate(bottoms)]

    def _draw(self, make, role):
        seed = zlib.crc32(f"{self.text} {role}".encode())
        return np.array(make(np.random.RandomState(seed)), np.float32)

    def param(self, index, shape):
        make = uniform(*shape) if self.kind == "BatchNorm" else normal(*shape, scale=0.5)
        return self._draw(make, f"param{index}")

    def top_diff(self, index, shape):
        return self._draw(normal(*shape), f"top{index}")

    def prototxt(self):
        """A net in which the layer is named `layer`, and its blobs bottom0... and top0..."""
        inputs = "".join(
            f'layer {{ name: "input{index}" type: "Input" top: "bottom{index}" '
            f"input_param {{ shape {{ dim: {list(values.shape)} }} }} }}\n"
            for index, values in enumerate(self.bottoms)
        )
        blobs = [f'bottom: "bottom{index}"' for index in range(len(self.bottoms))]
        blobs += [f'top: "top{index}"' for index in range(self.tops)]
        return f'{inputs}layer {{ name: "layer" {self.text} {" ".join(blobs)} }}\n'

    def run(self, net, backward):
        """The tops, then the diffs of the bottoms and parameters, through pycaffe's interface."""
        params = list(net.params.get("layer", ()))
        for index, blob in enumerate(params):
            blob.data[...] = self.param(index, blob.data.shape)
        for index, values in enumerate(self.bottoms):
            net.blobs[f"bottom{index}"].data[...] = values
        net.forward()
        tops = [net.blobs[f"top{index}"] for index in range(self.tops)]
        results = {f"top{index}": blob.data.copy() for index, blob in enumerate(tops)}
        if backward:
            for index, blob in enumerate(tops):
                blob.diff[...] = self.top_diff(index, blob.data.shape)
            net.backward()
            for name in (f"bottom{index}" for index in range(len(self.bottoms))):
                results[f"{name} diff"] = net.blobs[name].diff.copy()
            for index, blob in enumerate(params):
                results[f"param{index} diff"] = blob.diff.copy()
        return results


IMAGE = normal(2, 3, 4, 3)
SMALL = normal(2, 3, 2, 2)
SCORES, LABELS = normal(4, 3), given([2, 0, 1, 2])
MAP_LABELS = given([[[0, 2], [1, 1]], [[2, 1], [0, 0]]])
SEQUENCE, CONT = normal(3, 2, 2, 2), given([[0, 0], [1, 0], [1, 1]])
STATE, STATIC = normal(1, 2, 2), normal(2, 3)
# So far apart that the 1e-4 which Caffe adds to a distance in the gradient does not show.
PAIRS = normal(6, 3, scale=1000), normal(6, 3, scale=1000), given([1, 0, 0, 1, 0, 0])
RECURRENT = "recurrent_param { num_output: 2 }"
EXPOSED = "recurrent_param { num_output: 2 expose_hidden: true }"
# Caffe aborts when `force_backward` reaches these, or has no gradient to give.
FORWARD = {"caffe": "forward"}
STEPS = {"caffe": "forward", "smooth": False}
NEW = {"caffe": "nothing"}


def conv(settings):
    return f"convolution_param {{ {settings} }}"


CASES = {
    "absval": Case("AbsVal", "", SMALL),
    "accuracy": Case("Accuracy", "accuracy_param { top_k: 2 }", SMALL, MAP_LABELS, **STEPS),
    "accuracy_per_class": Case("Accuracy", "", SCORES, LABELS, tops=2, **STEPS),
    "argmax": Case("ArgMax", "argmax_param { top_k: 3 out_max_val: true }", IMAGE, **STEPS),
    "argmax_axis": Case("ArgMax", "argmax_param { top_k: 2 axis: -2 }", IMAGE, **STEPS),
    "argmax_ties": Case("ArgMax", "argmax_param { top_k: 4 }", given([[1, 3, 1, 3]]), **STEPS),
    "argmax_values": Case("ArgMax", "argmax_param { axis: 1 out_max_val: true }", IMAGE, **STEPS),
    "batch_norm": Case("BatchNorm", "", SMALL),
    "batch_norm_stored": Case("BatchNorm", "", SMALL, phase=TEST),
    "batch_norm_vector": Case("BatchNorm", "", normal(5), **NEW),
    "batch_reindex": Case("BatchReindex", "", SMALL, given([1, 0, 1]), **FORWARD),
    "bias": Case("Bias", "bias_param { num_axes: 2 }", SMALL),
    "bias_bottom": Case("Bias", "bias_param { axis: 0 }", SMALL, normal(2, 3)),
    "bnll": Case("BNLL", "", normal(2, 3, 2, 2, scale=5)),
    "clip": Case("Clip", "clip_param { min: -0.5 max: 0.75 }", SMALL, **NEW),
    "concat": Case("Concat", "", SMALL, normal(2, 1, 2, 2)),
    "contrastive": Case("ContrastiveLoss", "contrastive_loss_param { margin: 2500 }", *PAIRS),
    "contrastive_close": Case(
        "ContrastiveLoss", "", *[normal(6, 3, scale=0.05)] * 2, PAIRS[2], smooth=False
    ),
    "contrastive_legacy": Case(
        "ContrastiveLoss", "contrastive_loss_param { margin: 6e6 legacy_version: true }", *PAIRS
    ),
    "convolution": Case("Convolution", conv("num_output: 2 kernel_size: 3 pad: 1"), IMAGE),
    "convolution_3d": Case(
        "Convolution",
        conv("num_output: 2 group: 2 kernel_size: 2 stride: [2, 1, 1] dilation: [1, 2, 1]"),
        normal(1, 2, 4, 3, 3),
    ),
    "crop": Case("Crop", "crop_param { axis: 1 offset: [0, 2, 1] }", IMAGE, normal(1, 2, 2, 2)),
    "crop_like_more_axes": Case("Crop", "", IMAGE, normal(1, 1, 3, 2, 2)),
    "deconvolution": Case(
        "Deconvolution", conv("num_output: 3 group: 3 kernel_size: 3 stride: 2 pad: 1"), SMALL
    ),
    "dropout": Case("Dropout", "", SMALL, **NEW),
    "dropout_test": Case("Dropout", "", SMALL, phase=TEST),
    "eltwise_max": Case("Eltwise", "eltwise_param { operation: MAX }", SMALL, SMALL, SMALL),
    "eltwise_product": Case("Eltwise", "eltwise_param { operation: PROD }", SMALL, SMALL, SMALL),
    "eltwise_sum": Case("Eltwise", "eltwise_param { coeff: [2, -0.5] }", SMALL, SMALL),
    "elu": Case("ELU", "elu_param { alpha: 0.5 }", SMALL),
    "elu_negative": Case("ELU", "elu_param { alpha: -2 }", SMALL),
    "embed": Case("Embed", "embed_param { num_output: 2 input_dim: 3 }", MAP_LABELS, **FORWARD),
    "euclidean": Case("EuclideanLoss", "", SMALL, normal(2, 12)),
    "exp": Case("Exp", "exp_param { base: 2 scale: 0.5 shift: -1 }", SMALL),
    "filter": Case("Filter", "", SCORES, normal(4), given([1, 0, -2, 0]), tops=2, **FORWARD),
    "flatten": Case("Flatten", "flatten_param { end_axis: 2 }", SMALL),
    "hinge": Case("HingeLoss", "", SMALL, given([7, 0])),
    "hinge_squared": Case("HingeLoss", "hinge_loss_param { norm: L2 }", SCORES, LABELS),
    "im2col": Case("Im2col", conv("kernel_size: 2 stride: [2, 1] pad: [1, 0]"), IMAGE),
    "im2col_axis": Case("Im2col", conv("axis: 0 kernel_size: 2 dilation: [1, 2, 1]"), IMAGE),
    "infogain": Case(
        "InfogainLoss", "loss_param { ignore_label: 1 }", SMALL, MAP_LABELS, uniform(3, 3),
        **FORWARD,
    ),
    "inner_product": Case("InnerProduct", "inner_product_param { num_output: 2 }", SMALL),
    "inner_product_transposed": Case(
        "InnerProduct", "inner_product_param { num_output: 3 axis: 2 transpose: true }", SMALL
    ),
    "log": Case("Log", "log_param { base: 10 scale: 2 shift: 0.5 }", uniform(2, 3, 2, 2)),
    "lrn": Case("LRN", "lrn_param { local_size: 3 k: 2 }", SMALL),
    "lrn_within": Case("LRN", "lrn_param { local_size: 3 norm_region: WITHIN_CHANNEL }", IMAGE),
    "lstm": Case("LSTM", RECURRENT, SEQUENCE, CONT),
    "lstm_exposed": Case(
        "LSTM", EXPOSED, SEQUENCE, given([[1, 0], [1, 1], [0.5, 1]]), STATIC, STATE, STATE, tops=3,
        **FORWARD,
    ),
    "lstm_static": Case("LSTM", RECURRENT, SEQUENCE, CONT, STATIC),
    "lstm_unit": Case("LSTMUnit", "", STATE, normal(1, 2, 8), given([[0, 1]]), tops=2),
    "multinomial": Case("MultinomialLogisticLoss", "", uniform(4, 3), LABELS),
    "mvn": Case("MVN", "", IMAGE),
    # Caffe's gradient is exact only as `eps` goes to 0.
    "mvn_eps": Case("MVN", "mvn_param { across_channels: true eps: 0.5 }", SCORES, **FORWARD),
    "mvn_mean": Case("MVN", "mvn_param { normalize_variance: false }", SMALL),
    "parameter": Case("Parameter", "parameter_param { shape { dim: [2, 3] } }"),
    "pooling_average": Case(
        "Pooling", "pooling_param { pool: AVE kernel_size: 3 stride: 2 pad: 1 }", IMAGE
    ),
    "pooling_max": Case("Pooling", "pooling_param { kernel_size: 2 stride: 2 }", IMAGE),
    "power": Case("Power", "power_param { power: -1.5 scale: 2 shift: 1 }", uniform(2, 3, 2, 2)),
    "power_affine": Case("Power", "power_param { scale: -2 shift: 1 }", SMALL),
    "power_constant": Case("Power", "power_param { power: 3 scale: 0 shift: 2 }", SMALL),
    "power_cube": Case("Power", "power_param { power: 3 }", SMALL),
    "power_square": Case("Power", "power_param { power: 2 scale: 0.5 shift: 1 }", SMALL),
    "prelu": Case("PReLU", "", SMALL),
    "prelu_shared": Case("PReLU", "prelu_param { channel_shared: true }", SCORES),
    "reduction_absolute": Case("Reduction", "reduction_param { operation: ASUM axis: 1 }", SMALL),
    "reduction_mean": Case("Reduction", "reduction_param { operation: MEAN axis: -2 }", SMALL),
    "reduction_squares": Case("Reduction", "reduction_param { operation: SUMSQ coeff: 3 }", SMALL),
    "relu": Case("ReLU", "", SMALL),
    "relu_flipping": Case("ReLU", "relu_param { negative_slope: -0.5 }", SMALL),
    "reshape": Case("Reshape", "reshape_param { shape { dim: [0, -1, 2, 3] } }", IMAGE),
    "reshape_range": Case(
        "Reshape", "reshape_param { axis: -3 num_axes: 1 shape { dim: [2, 2] } }", IMAGE
    ),
    "rnn": Case("RNN", RECURRENT, SEQUENCE, CONT, STATIC),
    "rnn_exposed": Case("RNN", EXPOSED, SEQUENCE, given([[1, 0]] * 3), STATE, tops=2, **FORWARD),
    "scale": Case("Scale", "scale_param { bias_term: true }", SMALL),
    "scale_bottom": Case("Scale", "scale_param { axis: 0 }", SMALL, normal(2, 3)),
    "sigmoid": Case("Sigmoid", "", SMALL),
    "sigmoid_loss": Case("SigmoidCrossEntropyLoss", "", SMALL, uniform(2, 12)),
    "sigmoid_loss_ignoring": Case(
        "SigmoidCrossEntropyLoss", "loss_param { ignore_label: 2 normalization: VALID }",
        normal(2, 2, 2), MAP_LABELS,
    ),
    "silence": Case("Silence", "", SMALL, tops=0),
    "slice": Case("Slice", "slice_param { slice_point: 1 }", SMALL, tops=2),
    "slice_equal": Case("Slice", "slice_param { axis: -1 }", IMAGE, tops=3),
    "softmax": Case("Softmax", "", SMALL),
    "softmax_loss": Case("SoftmaxWithLoss", "loss_param { ignore_label: 1 }", SMALL, MAP_LABELS),
    "softmax_loss_weighted": Case(
        "SoftmaxWithLoss", "loss_param { class_weight: [2, 0, 0.5] }", SMALL, MAP_LABELS, **NEW
    ),
    "split": Case("Split", "", SMALL, tops=2),
    "spp": Case("SPP", "spp_param { pyramid_height: 2 }", IMAGE),
    "spp_average": Case("SPP", "spp_param { pyramid_height: 3 pool: AVE }", normal(1, 2, 6, 7)),
    "spp_global": Case("SPP", "spp_param { pyramid_height: 1 }", SMALL),
    "spp_stochastic": Case(
        "SPP", "spp_param { pyramid_height: 3 pool: STOCHASTIC }", uniform(1, 1, 5, 4), **NEW
    ),
    "spp_uneven": Case("SPP", "spp_param { pyramid_height: 3 }", normal(1, 2, 5, 6), **NEW),
    "swish": Case("Swish", "swish_param { beta: 1.5 }", SMALL, **NEW),
    "tanh": Case("TanH", "", SMALL),
    "threshold": Case("Threshold", "threshold_param { threshold: 0.25 }", SMALL, **FORWARD),
    "tile": Case("Tile", "tile_param { tiles: 3 }", SMALL),
}  # fmt: skip
