"""One table of single layers, with a case for every type.

test_each_layer.py puts each through all checks, and test_caffe_values.py compares Caffe's types
with real Caffe.

tools/record_caffe_values.py imports it under Caffe's own Python 3.8, so it needs only NumPy.
`RandomState` gives the same numbers in every version.
"""

import importlib
import sys
import zlib
from pathlib import Path

import numpy as np

TRAIN, TEST = 0, 1


def normal(*shape, scale=1):
    return lambda random: scale * random.standard_normal(shape)


def uniform(*shape, low=0.1, high=1):
    return lambda random: random.uniform(low, high, shape)


def given(values):
    return lambda random: np.array(values)


class Case:
    """A type, its settings and its bottoms. The options are for what sets a case apart.

    `caffe`: what Caffe 1.0 gets right, if it has the type: "all", only "forward", or "nothing".
    `smooth`: whether it has a gradient that differences can check, with that `step`.
    `indices`: the bottoms that take a gradient but also hold indices, which no step may move.
    `batch`: each bottom's batch axis, or None. By default it is axis 0 of those that start alike.
    `exports`: whether ONNX can hold it. `params` draws its parameters. `prepare` writes its files.
    """

    def __init__(
        self, kind, settings, *bottoms, tops=1, phase=TRAIN, caffe="all", smooth=True, step=1e-6,
        batch=None, exports=True, params=None, prepare=None, indices=(),
    ):  # fmt: skip
        self.kind, self.text = kind, f'type: "{kind}" {settings}'
        self.tops, self.phase, self.caffe = tops, phase, caffe
        self.smooth, self.step, self.indices, self.exports = smooth, step, indices, exports
        self.params, self.prepare = params, prepare or (lambda: None)
        self.bottoms = [self._draw(make, f"bottom{index}") for index, make in enumerate(bottoms)]
        self.batch = batch or [0 if len(x) == len(self.bottoms[0]) else None for x in self.bottoms]

    def repeated(self, times):
        """The bottoms, with their batch that many times over."""
        return [
            x if axis is None else x.take(np.tile(np.arange(x.shape[axis]), times), axis)
            for x, axis in zip(self.bottoms, self.batch)  # noqa: B905
        ]

    def _draw(self, make, role):
        seed = zlib.crc32(f"{self.text} {role}".encode())
        return np.array(make(np.random.RandomState(seed)), np.float32)

    def param(self, index, shape):
        make = self.params(*shape) if self.params else normal(*shape, scale=0.5)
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

    def feed(self, net):
        for index, blob in enumerate(net.params.get("layer", ())):
            blob.data[...] = self.param(index, blob.data.shape)
        for index, values in enumerate(self.bottoms):
            net.blobs[f"bottom{index}"].data[...] = values
        if self.kind == "MemoryData":
            net.set_input_arrays(self._draw(normal(2, 1, 2, 2), "data"), np.arange(2))

    def run(self, net, backward):
        """The tops, then the diffs of the bottoms and parameters, through pycaffe's interface."""
        self.feed(net)
        net.forward()
        tops = [net.blobs[f"top{index}"] for index in range(self.tops)]
        results = {f"top{index}": blob.data.copy() for index, blob in enumerate(tops)}
        if backward:
            for index, blob in enumerate(tops):
                blob.diff[...] = self.top_diff(index, blob.data.shape)
            net.backward()
            for name in (f"bottom{index}" for index in range(len(self.bottoms))):
                results[f"{name} diff"] = net.blobs[name].diff.copy()
            for index, blob in enumerate(net.params.get("layer", ())):
                results[f"param{index} diff"] = blob.diff.copy()
        return results


def write_sources():
    """Three pictures, in every form that a data layer reads."""
    from tests.data import files

    images = files.pixels(3, 3, 4, 4)
    files.write_source("LMDB", images)
    files.write_image_list(images)
    np.savez("set.npz", top0=images, top1=[0, 1, 2])
    files.write_hdf5("set.h5", top0=images, top1=[0, 1, 2])
    Path("pictures.txt").write_text("images/0.png cat\nimages/1.png dog\nimages/2.png cat\n")
    Path("table.csv").write_text("x,y\n1,cat\n2.5,dog\n4,cat\n")
    Path("h5.txt").write_text("set.h5")
    Path("windows.txt").write_text("# 0\nimages/0.png\n3\n4\n4\n2\n1 0.9 0 0 2 3\n0 0.1 1 1 3 3\n")


def write_module():
    Path("doubling.py").write_text("""import caffelike
class Double(caffelike.Layer):
    def reshape(self, bottom, top):
        top[0].reshape(*bottom[0].shape)
    def forward(self, bottom, top):
        top[0].data[...] = 2 * bottom[0].data
    def backward(self, top, propagate_down, bottom):
        bottom[0].diff[...] = 2 * top[0].diff
""")
    sys.path.insert(0, str(Path.cwd()))
    importlib.import_module("doubling")
    del sys.path[0]


IMAGE = normal(2, 3, 4, 3)
SMALL = normal(2, 3, 2, 2)
SCORES, LABELS = normal(4, 3), given([2, 0, 1, 2])
MAP_LABELS = given([[[0, 2], [1, 1]], [[2, 1], [0, 0]]])
SEQUENCE, CONT = normal(3, 2, 2, 2), given([[0, 0], [1, 0], [1, 1]])
STATE, STATIC = normal(1, 2, 2), normal(2, 3)
# So far apart that the 1e-4 which Caffe adds to a distance in the gradient does not show.
PAIRS = normal(6, 3, scale=1000), normal(6, 3, scale=1000), given([1, 0, 0, 1, 0, 0])
AFFINE = "batch_norm_param { scale_bias: true }"
RECURRENT = "recurrent_param { num_output: 2 }"
EXPOSED = "recurrent_param { num_output: 2 expose_hidden: true }"
# Caffe aborts when `force_backward` reaches these, or has no gradient to give.
FORWARD = {"caffe": "forward"}
STEPS = {"caffe": "forward", "smooth": False}
NEW = {"caffe": "nothing"}
TOKENS = normal(2, 3, 4)
ACROSS = TOKENS, normal(2, 5, 4), normal(2, 5, 6)
CORNERS = given([[-3, 3, 0, -100, 100]])
NO_GRADIENT = {"caffe": "nothing", "smooth": False}
READS = {"tops": 2, "prepare": write_sources, **NO_GRADIENT}
WIDE, UNBATCHED = normal(2, 4, 4, 5), {"batch": [None]}
ROIS = given([[0, 1, 0, 9, 7], [1, -3, 2, 5, 20], [0, 30, 30, 40, 40]])
PRIORS = given([[[0, 0, 0.5, 0.5, 0, 0, 0.5, 0.6, 0.5, 0.5, 1, 1], [0.1] * 12]])
ENTRIES = given([1, 0, 3, 3]), given([1, 3, 2, -0.5]), given([2, 0, 2])  # keys, values, sizes
CONNECTIONS = "in_channel: [2, 0, 2, 2] out_channel: [0, 3, 0, 1] num_output: 5"
TABLE = "input_dim: 4 num_output: 2"


def conv(settings):
    return f"convolution_param {{ {settings} }}"


def attention(settings, *bottoms, **options):
    return Case("Attention", f"attention_param {{ {settings} }}", *bottoms, **options)


def resize(settings, *bottoms):
    return Case("Resize", f"resize_param {{ {settings} }}", *bottoms)


CASES = {
    "absval": Case("AbsVal", "", SMALL),
    "accuracy": Case("Accuracy", "accuracy_param { top_k: 2 }", SMALL, MAP_LABELS, **STEPS),
    "accuracy_per_class": Case("Accuracy", "", SCORES, LABELS, tops=2, **STEPS),
    "class_metrics": Case(
        "ClassMetrics", "metrics_param { metric: ['mean_iou', 'confusion'] }", SMALL, MAP_LABELS,
        tops=2, **STEPS,
    ),
    "depth_metrics": Case(
        "DepthMetrics", "metrics_param { metric: 'silog' }", IMAGE, IMAGE, **STEPS
    ),
    "regression_metrics": Case(
        "RegressionMetrics", "metrics_param { metric: 'rmse' }", SCORES, SCORES, **STEPS
    ),
    "argmax": Case("ArgMax", "argmax_param { top_k: 3 out_max_val: true }", IMAGE, **STEPS),
    "argmax_axis": Case("ArgMax", "argmax_param { top_k: 2 axis: -2 }", IMAGE, **STEPS),
    "argmax_ties": Case("ArgMax", "argmax_param { top_k: 4 }", given([[1, 3, 1, 3]]), **STEPS),
    "argmax_values": Case("ArgMax", "argmax_param { axis: 1 out_max_val: true }", IMAGE, **STEPS),
    "array_data": Case(
        "ArrayData", 'array_data_param { source: "set.npz" batch_size: 2 }', **READS,
    ),
    "attention": attention("num_heads: 2", *[TOKENS] * 3),
    "attention_across": attention("num_heads: 2 scale: 0.75", *ACROSS),
    "attention_added_mask": attention(
        "num_heads: 2 mask_mode: ADD", *ACROSS, normal(3, 5), batch=[0, 0, 0, None],
    ),
    "attention_causal": attention("causal: true", *[TOKENS] * 3),
    "attention_causal_across": attention("num_heads: 2 causal: true", *ACROSS),
    "attention_causal_padded": attention(
        "num_heads: 2 causal: true", *[TOKENS] * 3, given([[[[0, 1, 1]]], [[[1, 1, 0]]]]),
    ),
    "attention_padded": attention(
        "num_heads: 2", *ACROSS, given([[[[1, 1, 0, 2, 0]]], [[[0, 0, 0, 0, 0]]]]),
    ),
    "axpy": Case("Axpy", "", normal(2, 3, 1, 1), SMALL, SMALL),
    "batch_norm": Case("BatchNorm", "", SMALL, params=uniform),
    "batch_norm_of_batch": Case(
        "BatchNorm", "batch_norm_param { use_global_stats: false }", SMALL, **NEW,
    ),
    "batch_norm_stored": Case("BatchNorm", "", SMALL, phase=TEST, params=uniform),
    "batch_norm_affine": Case("BatchNorm", AFFINE, SMALL, params=uniform, **NEW),
    "batch_norm_affine_stored": Case("BatchNorm", AFFINE, SMALL, phase=TEST, params=uniform, **NEW),
    "batch_norm_vector": Case("BatchNorm", "", normal(5), params=uniform, **NEW),
    "batch_reindex": Case("BatchReindex", "", SMALL, given([1, 0, 1]), batch=[0, 0], **FORWARD),
    "bias": Case("Bias", "bias_param { num_axes: 2 }", SMALL),
    "bias_bottom": Case("Bias", "bias_param { axis: 0 }", SMALL, normal(2, 3)),
    "bn": Case("BN", "", SMALL, params=uniform),
    "bn_frozen": Case("BN", "bn_param { frozen: true }", SMALL, params=uniform),
    "bn_segnet": Case("BN", "bn_param { bn_mode: LEARN }", SMALL),
    "bn_segnet_inference": Case("BN", "bn_param { bn_mode: INFERENCE }", SCORES),
    "bnll": Case("BNLL", "", normal(2, 3, 2, 2, scale=5)),
    "clip": Case("Clip", "clip_param { min: -0.5 max: 0.75 }", SMALL, **NEW),
    "compare_equal": Case(
        "EltwiseCompare", "", given([[1, 2], [3, 2]]), given([[1], [2]]), smooth=False,
    ),
    "compare_less": Case(
        "EltwiseCompare", "compare_param { relation: LESS }", SMALL, normal(2, 1, 1, 1),
        smooth=False,
    ),
    "concat": Case("Concat", "", SMALL, normal(2, 1, 2, 2)),
    "contrastive": Case(
        "ContrastiveLoss", "contrastive_loss_param { margin: 2500 }", *PAIRS, step=1e-3
    ),
    "contrastive_close": Case(
        "ContrastiveLoss", "", *[normal(6, 3, scale=0.05)] * 2, PAIRS[2], smooth=False
    ),
    "contrastive_legacy": Case(
        "ContrastiveLoss", "contrastive_loss_param { margin: 6e6 legacy_version: true }", *PAIRS,
        step=1e-3,
    ),
    "convolution": Case("Convolution", conv("num_output: 2 kernel_size: 3 pad: 1"), IMAGE),
    "convolution_3d": Case(
        "Convolution",
        conv("num_output: 2 group: 2 kernel_size: 2 stride: [2, 1, 1] dilation: [1, 2, 1]"),
        normal(1, 2, 4, 3, 3),
    ),
    "convolution_axis": Case(
        "Convolution", "convolution_param { num_output: 2 kernel_size: 2 axis: 2 }", IMAGE, **NEW,
    ),
    "convolution_depthwise": Case(
        "ConvolutionDepthwise", "convolution_param { kernel_size: 3 stride: 2 }", WIDE,
    ),
    "convolution_map": Case(
        "ConvolutionMap", f"convolution_map_param {{ {CONNECTIONS} kernel_size: 2 }}", IMAGE,
    ),
    "convolution_map_unbatched": Case(
        "ConvolutionMap",
        f"convolution_map_param {{ {CONNECTIONS} kernel_h: 2 kernel_w: 1 stride: 2 }}",
        normal(4, 5, 4), **UNBATCHED,
    ),
    "convolution_unbatched": Case(
        "Convolution", "convolution_param { num_output: 2 kernel_size: 2 axis: 0 }",
        normal(2, 3, 3), **UNBATCHED, **NEW,
    ),
    "crop": Case("Crop", "crop_param { axis: 1 offset: [0, 2, 1] }", IMAGE, normal(1, 2, 2, 2)),
    "crop_center": Case("CropCenter", "crop_center_param { crop_size: [0, 1, 0, 2] }", WIDE),
    "crop_like_more_axes": Case("Crop", "", IMAGE, normal(1, 1, 3, 2, 2)),
    "data": Case("Data", 'data_param { source: "db" batch_size: 2 }', **READS),
    "deconvolution": Case(
        "Deconvolution", conv("num_output: 3 group: 3 kernel_size: 3 stride: 2 pad: 1"), SMALL
    ),
    "deconvolution_dilated": Case(
        "Deconvolution",
        "convolution_param { num_output: 1 kernel_size: 2 dilation: 3 output_padding: 2 }",
        SMALL, **NEW,
    ),
    "deconvolution_map": Case(
        "DeconvolutionMap", f"convolution_map_param {{ {CONNECTIONS} kernel_size: 2 }}", SMALL,
    ),
    "deconvolution_map_unbatched": Case(
        "DeconvolutionMap",
        f"convolution_map_param {{ {CONNECTIONS} kernel_size: 2 stride_h: 3 stride_w: 1 }}",
        normal(3, 2, 2), **UNBATCHED,
    ),
    "deconvolution_padded": Case(
        "Deconvolution",
        "convolution_param { num_output: 2 kernel_size: 2 stride: 3 output_padding: [2, 1] }",
        SMALL, **NEW,
    ),
    "depthwise_convolution": Case(
        "DepthwiseConvolution", "convolution_param { kernel_size: 3 num_output: 8 group: 4 }", WIDE,
    ),
    "detection_output": Case(
        "DetectionOutput", "detection_output_param { num_classes: 2 keep_top_k: 2 }",
        normal(2, 12), uniform(2, 6), PRIORS, smooth=False,
    ),
    "dropout": Case("Dropout", "", SMALL, **NEW),
    "dropout_scaling_in_test": Case(
        "Dropout", "dropout_param { scale_train: false }", SMALL, **NEW,
    ),
    "dropout_test": Case("Dropout", "", SMALL, phase=TEST),
    "dummy_data": Case(
        "DummyData", "dummy_data_param { shape { dim: 2 } data_filler { value: 3 } }",
        **NO_GRADIENT,
    ),
    "eltwise_broadcast_max": Case(
        "Eltwise", "eltwise_param { operation: MAX }", normal(2, 1, 4), normal(3, 1), TOKENS, **NEW,
    ),
    "eltwise_broadcast_product": Case(
        "Eltwise", "eltwise_param { operation: PROD }", IMAGE, normal(2, 3, 1, 1), normal(3), **NEW,
    ),
    "eltwise_broadcast_sum": Case(
        "Eltwise", "eltwise_param { coeff: [1, 2, -1] }", normal(2, 3, 1), normal(1, 1, 4), TOKENS,
        **NEW,
    ),
    "eltwise_max": Case("Eltwise", "eltwise_param { operation: MAX }", SMALL, SMALL, SMALL),
    "eltwise_product": Case("Eltwise", "eltwise_param { operation: PROD }", SMALL, SMALL, SMALL),
    "eltwise_quotient": Case(
        "Eltwise", "eltwise_param { operation: DIV }", TOKENS, uniform(2, 3, 1), **NEW,
    ),
    "eltwise_sum": Case("Eltwise", "eltwise_param { coeff: [2, -0.5] }", SMALL, SMALL),
    "elu": Case("ELU", "elu_param { alpha: 0.5 }", SMALL),
    "elu_negative": Case("ELU", "elu_param { alpha: -2 }", SMALL),
    "embed": Case("Embed", "embed_param { num_output: 2 input_dim: 3 }", MAP_LABELS, **FORWARD),
    "embed_limited": Case(
        "Embed", f"embed_param {{ {TABLE} bias_term: false max_norm: 11 sparse_update: true }}",
        MAP_LABELS, **NEW,
    ),
    "euclidean": Case("EuclideanLoss", "", SMALL, normal(2, 12)),
    "exp": Case("Exp", "exp_param { base: 2 scale: 0.5 shift: -1 }", SMALL),
    "filter": Case("Filter", "", SCORES, normal(4), given([1, 0, -2, 0]), tops=2, **FORWARD),
    "fit_axis_cut": Case(
        "FitAxis", "fit_axis_param { axis: 2 like_axis: 1 method: CUT }", IMAGE, normal(2, 2),
    ),
    "fit_axis_repeat": Case("FitAxis", "fit_axis_param { axis: 1 }", normal(2, 2, 3), normal(2, 6)),
    "flatten": Case("Flatten", "flatten_param { end_axis: 2 }", SMALL),
    "gelu": Case("GELU", "", normal(2, 15, scale=3)),
    "gelu_tanh": Case("GELU", "gelu_param { approximate: TANH }", normal(2, 15, scale=3)),
    "group_norm": Case("GroupNorm", "group_norm_param { num_groups: 2 }", normal(2, 6, 2, 3)),
    "group_norm_instance": Case(
        "GroupNorm", "group_norm_param { num_groups: 3 affine: false eps: 0.5 }", TOKENS,
    ),
    "hard_sigmoid": Case("HardSigmoid", "", normal(2, 15, scale=3)),
    "hard_sigmoid_corners": Case("HardSigmoid", "", CORNERS, smooth=False),
    "hard_sigmoid_steep": Case(
        "HardSigmoid", "hard_sigmoid_param { alpha: 0.5 beta: 0.25 }", IMAGE,
    ),
    "hard_swish": Case("HardSwish", "", normal(2, 15, scale=3)),
    "hard_swish_corners": Case("HardSwish", "", CORNERS, smooth=False),
    "hdf5_data": Case("HDF5Data", 'hdf5_data_param { source: "h5.txt" batch_size: 2 }', **READS),
    "hdf5_output": Case(
        "HDF5Output", 'hdf5_output_param { file_name: "out.h5" }',
        SCORES, LABELS, tops=0, **NO_GRADIENT,
    ),
    "hinge": Case("HingeLoss", "", SMALL, given([7, 0])),
    "hinge_squared": Case("HingeLoss", "hinge_loss_param { norm: L2 }", SCORES, LABELS),
    "im2col": Case("Im2col", conv("kernel_size: 2 stride: [2, 1] pad: [1, 0]"), IMAGE),
    "im2col_axis": Case("Im2col", conv("axis: 0 kernel_size: 2 dilation: [1, 2, 1]"), IMAGE),
    "image_data": Case(
        "ImageData", 'image_data_param { source: "list.txt" root_folder: "images/" batch_size: 2 }',
        **READS,
    ),
    "index_linear": Case(
        "IndexLinear", f"index_linear_param {{ {TABLE} }}",
        *ENTRIES, batch=[0, 0, 0], exports=False,
    ),
    "index_linear_normalized": Case(
        "IndexLinear", f"index_linear_param {{ {TABLE} normalize: true }}",
        *ENTRIES, batch=[0, 0, 0], exports=False, phase=TEST, params=uniform,
    ),
    "infogain": Case(
        "InfogainLoss", "loss_param { ignore_label: 1 }", SMALL, MAP_LABELS, uniform(3, 3),
        **FORWARD,
    ),
    "inner_product": Case("InnerProduct", "inner_product_param { num_output: 2 }", SMALL),
    "inner_product_transposed": Case(
        "InnerProduct", "inner_product_param { num_output: 3 axis: 2 transpose: true }", SMALL
    ),
    "input": Case("Input", "input_param { shape { dim: [2, 3] } }", **NO_GRADIENT),
    "interp": Case("Interp", "interp_param { height: 7 width: 2 pad_end: -1 }", WIDE),
    "interp_by_factors": Case(
        "Interp", "interp_param { shrink_factor: 2 zoom_factor: 3 pad_beg: -1 }", WIDE,
    ),
    "layer_norm": Case("LayerNorm", "", TOKENS),
    "layer_norm_channels": Case("LayerNorm", "layer_norm_param { axis: 1 num_axes: 1 }", IMAGE),
    "layer_norm_plain": Case("LayerNorm", "layer_norm_param { affine: false eps: 0.5 }", TOKENS),
    "layer_norm_two_axes": Case("LayerNorm", "layer_norm_param { axis: 2 bias_term: 0 }", IMAGE),
    "log": Case("Log", "log_param { base: 10 scale: 2 shift: 0.5 }", uniform(2, 3, 2, 2)),
    "lrn": Case("LRN", "lrn_param { local_size: 3 k: 2 }", SMALL),
    "lrn_even": Case("LRN", "lrn_param { local_size: 4 }", normal(2, 5, 1, 2), **NEW),
    "lrn_unbatched": Case(
        "LRN", "lrn_param { local_size: 2 k: 2 }", normal(3, 2, 2), **UNBATCHED, **NEW,
    ),
    "lrn_within": Case("LRN", "lrn_param { local_size: 3 norm_region: WITHIN_CHANNEL }", IMAGE),
    "lstm": Case("LSTM", RECURRENT, SEQUENCE, CONT, batch=[1, 1]),
    "lstm_exposed": Case(
        "LSTM", EXPOSED, SEQUENCE, given([[1, 0], [1, 1], [0.5, 1]]), STATIC, STATE, STATE, tops=3,
        batch=[1, 1, 0, 1, 1], **FORWARD,
    ),
    "lstm_static": Case("LSTM", RECURRENT, SEQUENCE, CONT, STATIC, batch=[1, 1, 0]),
    "lstm_unit": Case(
        "LSTMUnit", "", STATE, normal(1, 2, 8), given([[0, 1]]), tops=2, batch=[1, 1, 1]
    ),
    "matmul": Case("MatMul", "", normal(2, 3, 4), normal(2, 4, 2)),
    "matmul_broadcast": Case("MatMul", "", normal(2, 1, 3, 4), normal(3, 4, 2)),
    "matmul_broadcast_matrix": Case(
        "MatMul", "matmul_param { transpose_b: true }", TOKENS, normal(5, 4),
    ),
    "matmul_transposed_a": Case(
        "MatMul", "matmul_param { transpose_a: true }", normal(2, 4, 3), normal(2, 4, 2),
    ),
    "matmul_transposed_b": Case(
        "MatMul", "matmul_param { transpose_b: true }", normal(1, 3, 4), normal(1, 2, 4),
    ),
    "matmul_transposed_both": Case(
        "MatMul", "matmul_param { transpose_a: true transpose_b: true }",
        normal(2, 1, 4, 3), normal(2, 1, 1, 4),
    ),
    "memory_data": Case(
        "MemoryData", "memory_data_param { batch_size: 2 channels: 1 height: 2 width: 2 }",
        tops=2, **NO_GRADIENT,
    ),
    "multinomial": Case("MultinomialLogisticLoss", "", uniform(4, 3), LABELS),
    "mvn": Case("MVN", "", IMAGE),
    # Caffe's gradient is exact only as `eps` goes to 0.
    "mvn_eps": Case("MVN", "mvn_param { across_channels: true eps: 0.5 }", SCORES, **FORWARD),
    "mvn_mean": Case("MVN", "mvn_param { normalize_variance: false }", SMALL),
    "normalize": Case("Normalize", "", SMALL),
    "normalize_each_position": Case(
        "Normalize", "norm_param { across_spatial: false channel_shared: false }", SMALL,
    ),
    "pad": Case("Pad", "pad_param { pad: 1 pad_left: 0 value: 3 }", normal(2, 3, 2)),
    "pad_reflect": Case("Pad", "pad_param { mode: REFLECT pad: 2 pad_right: 3 }", WIDE),
    "pad_replicate": Case(
        "Pad", "pad_param { mode: REPLICATE pad: 3 pad_top: 1 }", normal(2, 2, 1, 3),
    ),
    "parameter": Case("Parameter", "parameter_param { shape { dim: [2, 3] } }"),
    "permute": Case("Permute", "permute_param { order: [0, 2, 3, 1] }", IMAGE),
    "picture_data": Case(
        "PictureData", 'picture_data_param { source: "pictures.txt" batch_size: 2 }', **READS
    ),
    "pooling_1d": Case(
        "Pooling", "pooling_param { kernel_size: 3 stride: 2 }", normal(2, 2, 6), **NEW,
    ),
    "pooling_1d_average": Case(
        "Pooling", "pooling_param { pool: AVE kernel_size: 3 stride: 2 pad: 1 }",
        normal(2, 2, 6), **NEW,
    ),
    "pooling_3d": Case(
        "Pooling", "pooling_param { kernel_d: 2 kernel_h: 1 kernel_w: 2 }",
        normal(1, 2, 3, 2, 3), **NEW,
    ),
    "pooling_3d_average": Case(
        "Pooling", "pooling_param { pool: AVE kernel_size: 2 stride: 2 pad: 1 }",
        normal(1, 1, 3, 4, 3), **NEW,
    ),
    "pooling_average": Case(
        "Pooling", "pooling_param { pool: AVE kernel_size: 3 stride: 2 pad: 1 }", IMAGE
    ),
    "pooling_average_inside": Case(
        "Pooling", "pooling_param { pool: AVE kernel_size: 3 stride: 2 pad: 1 "
        "count_padding: false }", IMAGE, **NEW,
    ),
    "pooling_global": Case(
        "Pooling", "pooling_param { pool: AVE global_pooling: true }", IMAGE, **NEW,
    ),
    "pooling_max": Case("Pooling", "pooling_param { kernel_size: 2 stride: 2 }", IMAGE),
    "pow": Case("Pow", "", uniform(2, 3, 2), normal(2, 1, 2)),
    "power": Case("Power", "power_param { power: -1.5 scale: 2 shift: 1 }", uniform(2, 3, 2, 2)),
    "power_affine": Case("Power", "power_param { scale: -2 shift: 1 }", SMALL),
    "power_constant": Case("Power", "power_param { power: 3 scale: 0 shift: 2 }", SMALL),
    "power_cube": Case("Power", "power_param { power: 3 }", SMALL),
    "power_square": Case("Power", "power_param { power: 2 scale: 0.5 shift: 1 }", SMALL),
    "prelu": Case("PReLU", "", SMALL),
    "prelu_shared": Case("PReLU", "prelu_param { channel_shared: true }", SCORES),
    "prior_box": Case(
        "PriorBox", "prior_box_param { min_size: 2 aspect_ratio: 2 }", SMALL, IMAGE, smooth=False,
    ),
    "psroi_pooling": Case(
        "PSROIPooling", "psroi_pooling_param { output_dim: 1 group_size: 2 spatial_scale: 0.5 }",
        WIDE, ROIS, batch=[0, 0],
    ),
    "python": Case(
        "Python", 'python_param { module: "doubling" layer: "Double" }',
        SMALL, prepare=write_module, exports=False, **NEW,
    ),
    "reduction_absolute": Case("Reduction", "reduction_param { operation: ASUM axis: 1 }", SMALL),
    "reduction_axes": Case(
        "Reduction", "reduction_param { operation: MEAN axes: [-2, 0] }", IMAGE, **NEW,
    ),
    "reduction_kept": Case(
        "Reduction", "reduction_param { axes: [1, 3] keep_dims: true }", IMAGE, **NEW,
    ),
    "reduction_max": Case(
        "Reduction", "reduction_param { operation: MAX axes: 1 coeff: -2 }", IMAGE, **NEW,
    ),
    "reduction_max_ties": Case(
        "Reduction", "reduction_param { operation: MAX axis: 1 }", given([[1, 3, 3], [2, 0, 1]]),
        smooth=False, **NEW,
    ),
    "reduction_mean": Case("Reduction", "reduction_param { operation: MEAN axis: -2 }", SMALL),
    "reduction_squares": Case("Reduction", "reduction_param { operation: SUMSQ coeff: 3 }", SMALL),
    "relu": Case("ReLU", "", SMALL),
    "relu6": Case("ReLU6", "relu6_param { negative_slope: 0.1 }", normal(2, 15, scale=5)),
    "relu6_flipping": Case("ReLU6", "relu_param { negative_slope: -1 }", normal(2, 15, scale=5)),
    "relu_flipping": Case("ReLU", "relu_param { negative_slope: -0.5 }", SMALL),
    "reshape": Case("Reshape", "reshape_param { shape { dim: [0, -1, 2, 3] } }", IMAGE),
    "reshape_across_batch": Case(
        "Reshape", "reshape_param { shape { dim: [1, -1, 3] } }", IMAGE, **NEW,
    ),
    "reshape_range": Case(
        "Reshape", "reshape_param { axis: -3 num_axes: 1 shape { dim: [2, 2] } }", IMAGE
    ),
    "resize_bicubic": resize("mode: BICUBIC size: [7, 2]", IMAGE),
    "resize_bilinear": resize("mode: BILINEAR scale_factor: 2", IMAGE),
    "resize_bilinear_corners": resize("mode: BILINEAR size: [3, 7] align_corners: true", IMAGE),
    "resize_bilinear_fraction": resize("mode: BILINEAR scale_factor: [1.7, 0.7]", IMAGE),
    "resize_like": resize("mode: BILINEAR", SMALL, normal(2, 1, 5, 1)),
    "resize_nearest": resize("scale_factor: [2, 3]", SMALL),
    "resize_nearest_fraction": resize("size: [7, 2]", IMAGE),
    "resize_sequence": resize("mode: BILINEAR scale_factor: 1.5", TOKENS),
    "resize_volume": resize("mode: BILINEAR size: 3", normal(2, 1, 2, 4, 3)),
    "rnn": Case("RNN", RECURRENT, SEQUENCE, CONT, STATIC, batch=[1, 1, 0]),
    "rnn_exposed": Case(
        "RNN", EXPOSED, SEQUENCE, given([[1, 0]] * 3), STATE, tops=2, batch=[1, 1, 1], **FORWARD
    ),
    "roi_pooling": Case(
        "ROIPooling", "roi_pooling_param { pooled_h: 2 pooled_w: 3 spatial_scale: 0.5 }",
        WIDE, ROIS, batch=[0, 0],
    ),
    "row_convolution": Case(
        "RowConvolution", "row_convolution_param { kernel_size: 3 }", normal(2, 5, 3),
    ),
    "row_convolution_feature_first": Case(
        "RowConvolution",
        "row_convolution_param { kernel_size: 2 stride: 3 pad: 2 feature_first: true }",
        normal(2, 3, 5),
    ),
    "row_convolution_unbatched": Case(
        "RowConvolution", "row_convolution_param { kernel_size: 2 bias_term: false }",
        SCORES, **UNBATCHED,
    ),
    "scale": Case("Scale", "scale_param { bias_term: true }", SMALL),
    "scale_bottom": Case("Scale", "scale_param { axis: 0 }", SMALL, normal(2, 3)),
    "scale_invariant_loss": Case("ScaleInvariantLoss", "", normal(2, 1, 3, 2), normal(2, 6)),
    "scale_invariant_loss_masked": Case(
        "ScaleInvariantLoss", "scale_invariant_loss_param { lambda: 1 clip_gradient: 1000 }",
        SCORES, SCORES, given([[1, 0, 0.5]] * 4),
    ),
    "scale_trailing_axes": Case(
        "Scale", "scale_param { axis: 2 num_axes: -1 bias_term: true }", SMALL, **NEW,
    ),
    "shuffle_channel": Case(
        "ShuffleChannel", "shuffle_channel_param { group: 2 }", normal(2, 6, 2, 1),
    ),
    "sigmoid": Case("Sigmoid", "", SMALL),
    "sigmoid_loss": Case("SigmoidCrossEntropyLoss", "", SMALL, uniform(2, 12)),
    "sigmoid_loss_ignoring": Case(
        "SigmoidCrossEntropyLoss", "loss_param { ignore_label: 2 normalization: VALID }",
        normal(2, 2, 2), MAP_LABELS,
    ),
    "silence": Case("Silence", "", SMALL, tops=0),
    "slice": Case("Slice", "slice_param { slice_point: 1 }", SMALL, tops=2),
    "slice_equal": Case("Slice", "slice_param { axis: -1 }", IMAGE, tops=3),
    "smooth_l1_loss": Case("SmoothL1Loss", "smooth_l1_loss_param { sigma: 1.5 }", *[SCORES] * 4),
    "soft_label_loss": Case("SoftLabelLoss", "", SMALL, uniform(2, 3, 2, 2)),
    "soft_label_loss_smoothed": Case(
        "SoftLabelLoss", "loss_param { label_smoothing: 0.25 }", normal(4, 3), uniform(4, 3)
    ),
    "softmax": Case("Softmax", "", SMALL),
    "softmax_loss": Case("SoftmaxWithLoss", "loss_param { ignore_label: 1 }", SMALL, MAP_LABELS),
    "softmax_loss_smoothed": Case(
        "SoftmaxWithLoss", "loss_param { label_smoothing: 0.25 }", SMALL, MAP_LABELS, **NEW,
    ),
    "softmax_loss_smoothed_far": Case(
        "SoftmaxWithLoss", "loss_param { label_smoothing: 0.25 }", normal(4, 3, scale=200), LABELS,
        **NEW,
    ),
    "softmax_loss_smoothed_weighted": Case(
        "SoftmaxWithLoss",
        "loss_param { label_smoothing: 0.25 class_weight: [0.25, 0, 0.125] ignore_label: 2"
        " normalization: WEIGHTED }",
        SMALL, MAP_LABELS, **NEW,
    ),
    "softmax_loss_weighted": Case(
        "SoftmaxWithLoss", "loss_param { class_weight: [2, 0, 0.5] }", SMALL, MAP_LABELS, **NEW
    ),
    "softmax_loss_weighted_mean": Case(
        "SoftmaxWithLoss", "loss_param { class_weight: [2, 1, 0.5] normalization: WEIGHTED }",
        SCORES, LABELS, **NEW,
    ),
    "sparse_linear": Case(
        "SparseLinear", f"sparse_linear_param {{ {TABLE} }}",
        given([[[1, 1], [0, 3]], [[3, 2], [3, -0.5]]]), indices=[0],
    ),
    "split": Case("Split", "", SMALL, tops=2),
    "spp": Case("SPP", "spp_param { pyramid_height: 2 }", IMAGE),
    "spp_average": Case("SPP", "spp_param { pyramid_height: 3 pool: AVE }", normal(1, 2, 6, 7)),
    "spp_global": Case("SPP", "spp_param { pyramid_height: 1 }", SMALL),
    "spp_stochastic": Case(
        "SPP", "spp_param { pyramid_height: 3 pool: STOCHASTIC }", uniform(1, 1, 5, 4), **NEW
    ),
    "spp_uneven": Case("SPP", "spp_param { pyramid_height: 3 }", normal(1, 2, 5, 6), **NEW),
    "stochastic_depth": Case(
        "StochasticDepth", "stochastic_depth_param { drop_ratio: 0.5 }", normal(8, 3, 2),
    ),
    "strided_slice": Case(
        "StridedSlice",
        "strided_slice_param { range { axis: 2 start: 1 step: 2 } range { axis: -1 step: -1 } }",
        IMAGE,
    ),
    "sub_sampling": Case("SubSampling", "sub_sampling_param { kernel_size: 2 stride: 2 }", WIDE),
    "sub_sampling_unbatched": Case(
        "SubSampling", "sub_sampling_param { kernel_h: 3 kernel_w: 2 stride_h: 1 stride_w: 3 }",
        normal(2, 4, 6), **UNBATCHED,
    ),
    "swish": Case("Swish", "swish_param { beta: 1.5 }", SMALL, **NEW),
    "table_data": Case(
        "TableData", 'table_data_param { source: "table.csv" target: "y" batch_size: 2 }', **READS
    ),
    "tanh": Case("TanH", "", SMALL),
    "threshold": Case("Threshold", "threshold_param { threshold: 0.25 }", SMALL, **FORWARD),
    "thresholded_relu": Case("ThresholdedReLU", "", SMALL),
    "thresholded_relu_raised": Case(
        "ThresholdedReLU", "thresholded_relu_param { threshold: 0.3 value: 2 }", SMALL,
    ),
    "tile": Case("Tile", "tile_param { tiles: 3 }", SMALL),
    "tile_batch": Case("Tile", "tile_param { axis: 0 tiles: 2 }", SMALL, **NEW),
    **{
        f"unary_{name.lower()}": Case("Unary", f"unary_param {{ function: {name} }}", SMALL)
        for name in ("CEIL", "COS", "ERF", "FLOOR", "ROUND", "SIGN", "SIN", "TRUNC")
    },
    "upsample": Case("Upsample", "upsample_param { scale_h: 2 scale_w: 3 }", SMALL),
    "upsample_by_mask": Case(
        "Upsample", "", normal(1, 2, 1, 3), given([[[[0, 9, 4]], [[7, 2, 11]]]]),
    ),
    "where": Case(
        "IfElse", "", given([[[1, 0, 2]], [[0, 0, -1]]]), normal(2, 2, 3), normal(2, 2, 1),
    ),
    "window_data": Case(
        "WindowData",
        'window_data_param { source: "windows.txt" batch_size: 4 }'
        " transform_param { crop_size: 3 }",
        **READS,
    ),
}  # fmt: skip
