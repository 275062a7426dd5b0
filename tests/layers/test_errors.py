"""A mistake in a layer is refused with its numbers and its place."""

import numpy as np
import pytest

from caffelike import CaffelikeError
from caffelike.diagnostics import DataError
from tests.support import LayerCase, net_from_text, normal

IMAGE = (2, 3, 4, 5)
TOKENS = (2, 3, 4)
SEQUENCE = [(3, 2, 4), (3, 2)]
LSTM = '"LSTM" recurrent_param { num_output: 2 %s }'

# The declaration after `type:`, in which ^ marks the place to report; shapes; a part of the text.
SETTINGS = [
    ('"Attention" attention_param { num_heads: ^0 }', [TOKENS] * 3, "`num_heads` above 0"),
    ('"Attention" attention_param { mask_mode: ^ADD }', [TOKENS] * 3, "no mask"),
    ('"Eltwise" eltwise_param { operation: DIV coeff: [^1, 2] }', [IMAGE] * 2, "only for a SUM"),
    ('"LayerNorm" layer_norm_param { eps: ^-1 }', [TOKENS], "0 or more, not -1"),
    ('"Reduction" reduction_param { axis: 1 axes: ^2 }', [IMAGE], "not both"),
    ('"Resize" ^resize_param { }', [IMAGE], "needs one of"),
    ('"Resize" ^resize_param { size: 2 }', [IMAGE] * 2, "only one of"),
    ('"Resize" resize_param { scale_factor: [2, ^nan] }', [IMAGE], "above 0, not nan"),
    ('"SoftmaxWithLoss" loss_param { label_smoothing: ^10 }', [(2, 2), (2,)], "0 to 1, not 10"),
    ('"SigmoidCrossEntropyLoss" loss_param { label_smoothing: ^1 }', [(2,)] * 2, "SoftmaxWithLoss"),
    ('"StochasticDepth" stochastic_depth_param { drop_ratio: ^1 }', [IMAGE], "below 1, not 1"),
    ('"ArgMax" argmax_param { top_k: ^0 }', [IMAGE], "`top_k` above 0"),
    ('"Clip" clip_param { min: ^2 max: 1 }', [IMAGE], "`min` (2) above its `max` (1)"),
    ('"Exp" exp_param { base: ^-2 }', [IMAGE], "`base` above 0, or -1 for e, not -2"),
    ('"Log" log_param { base: ^1 }', [IMAGE], "to the `base` 1"),
    ('"Reshape" reshape_param { shape { dim: [-1, ^-1] } }', [IMAGE], "-1 more than once"),
    ('"Reshape" reshape_param { shape { dim: [0, ^-2] } }', [IMAGE], "the size -2"),
    ('"Reshape" reshape_param { num_axes: ^-2 }', [IMAGE], "-1 or more, not -2"),
    ('"Slice" slice_param { slice_point: [^1, 2] }', [IMAGE], "2 `slice_point` for 1 tops"),
    ('"Slice" slice_param { axis: 1 slice_dim: ^1 }', [IMAGE], "not both"),
    ('"Slice" top: "a" top: "b" slice_param { slice_point: ^0 }', [IMAGE], "0 follows 0"),
    ('"SPP" ^spp_param { }', [IMAGE], "`pyramid_height` above 0"),
    ('"Tile" tile_param { tiles: ^-1 }', [IMAGE], "`tiles` above 0"),
    ('"Filter" top: "a" top: ^"b"', [IMAGE, (2,)], "2 tops for the 1 bottoms"),
    ('"InfogainLoss" ^infogain_loss_param { }', [(2, 3), (2,)], "a third bottom"),
    ('"SoftmaxWithLoss" loss_param { class_weight: [1, ^-1] }', [(2, 2), (2,)], "not -1"),
    ('"SigmoidCrossEntropyLoss" loss_param { class_weight: ^1 }', [(2,)] * 2, "SoftmaxWithLoss"),
    (LSTM % "" + ' top: "y" top: ^"h"', SEQUENCE, "without `expose_hidden` takes 1"),
    ('"Flatten" top: ^"x0"', [IMAGE], "cannot work in place"),
]
SHAPES = [
    ('"Attention" attention_param { num_heads: ^3 }', [TOKENS] * 3, "among 3 heads"),
    ('"GroupNorm" group_norm_param { num_groups: ^2 }', [IMAGE], "3 channels of `x0` into 2"),
    ('"LayerNorm" layer_norm_param { num_axes: ^2 }', [TOKENS], "2 axes from axis 2"),
    ('"Reduction" reduction_param { axes: [3, ^-1] }', [IMAGE], "axis 3 of `x0` twice"),
    ('"Resize" resize_param { size: [^1, 2, 3] }', [IMAGE], "takes 1 or 2"),
    ('"Resize" ^resize_param { scale_factor: 0.1 }', [IMAGE], "to nothing"),
    ('"ArgMax" argmax_param { axis: 1 top_k: ^4 }', [IMAGE], "only 3 values"),
    ('"Crop" crop_param { offset: [0, ^3] }', [IMAGE, (1, 1, 4, 3)], "can be at most 2"),
    ('"Crop" crop_param { axis: 1 offset: [^0, 0] }', [IMAGE, IMAGE], "crops 3 axes"),
    ('"Flatten" flatten_param { axis: 3 end_axis: ^1 }', [IMAGE], "`end_axis` (1) before"),
    ('"Reduction" reduction_param { axis: ^4 }', [IMAGE], "axis 4, but `x0` has shape (2, 3"),
    ('"Reshape" reshape_param { ^shape { dim: [0, 61] } }', [IMAGE], "(2, 61), which has 122"),
    ('"Reshape" reshape_param { ^shape { dim: [-1, 7] } }', [IMAGE], "a multiple of 7"),
    ('"Reshape" reshape_param { shape { dim: [0, ^0] } }', [(6,)], "copies axis 1"),
    ('"Reshape" reshape_param { axis: ^-6 }', [IMAGE], "from axis -6 on"),
    ('"Reshape" reshape_param { axis: 3 num_axes: ^2 }', [IMAGE], "2 axes from axis 3"),
    ('"Slice" top: "a" top: "b" slice_param { slice_point: ^4 }', [IMAGE], "has size 3"),
    ('"SPP" spp_param { pyramid_height: ^4000000000 }', [IMAGE], "at most 3"),
    ('"SoftmaxWithLoss" loss_param { class_weight: ^1 }', [(2, 3), (2,)], "for 3 classes"),
]
# Here the number is that of the bottom to report.
BOTTOMS = [
    ('"Attention"', [TOKENS, (2, 4), TOKENS], 1, "`axis: 2`"),
    ('"Attention"', [TOKENS, (2, 3, 5), TOKENS], 1, "the queries' batch and width"),
    ('"Attention"', [TOKENS, TOKENS, (2, 5, 4)], 2, "a value for each key"),
    ('"Attention"', [TOKENS, TOKENS, TOKENS, (2, 3)], 3, "`Reshape` it to (2, 1, 1, 3)"),
    ('"Eltwise"', [IMAGE, (2, 3)], 1, "`Scale` and `Bias`"),
    ('"Eltwise" eltwise_param { operation: DIV }', [IMAGE] * 3, 2, "two bottoms, not 3"),
    ('"Resize"', [IMAGE, TOKENS], 1, "another number of axes"),
    ('"BatchReindex"', [IMAGE, (2, 1)], 1, "one axis, but `x1` is (2, 1)"),
    ('"ContrastiveLoss"', [(2, 3), (2, 4), (2,)], 1, "`x1` is (2, 4) and `x0` is (2, 3)"),
    ('"ContrastiveLoss"', [(2, 3), (2, 3), (3,)], 2, "each of its 2 pairs"),
    ('"Crop"', [IMAGE, (2, 3, 6, 5)], 0, "the blob to crop comes first"),
    ('"Crop"', [IMAGE, (4, 5)], 1, "a size for each axis"),
    ('"Filter"', [IMAGE, (2, 2)], 1, "one value per item"),
    ('"Filter"', [IMAGE, (3,)], 0, "among 3 items"),
    ('"HingeLoss"', [(4, 3), (4, 3)], 1, "needs 4 labels"),
    ('"InfogainLoss"', [(2, 3), (2,), (2, 2)], 2, "3x3 matrix"),
    (LSTM % "", [(3, 2, 4), (2, 3)], 1, "must be (3, 2), not (2, 3)"),
    (LSTM % "", [*SEQUENCE, (3, 5)], 2, "each of the 2 streams"),
    (LSTM % "expose_hidden: true", SEQUENCE, 1, "takes 4 or 5"),
    (
        LSTM % "expose_hidden: true" + ' top: ["y", "h", "c"]',
        [*SEQUENCE, (1, 2, 2), (2, 2)],
        3,
        "initial state of shape (1, 2, 2)",
    ),
    ('"LSTMUnit" top: ["c", "h"]', [(1, 2, 3), (1, 2, 3), (1, 2)], 1, "shape (1, 2, 12)"),
    ('"PReLU"', [(4,)], 0, "a channel axis"),
    ('"SigmoidCrossEntropyLoss"', [(4, 3), (4,)], 1, "goes with `SoftmaxWithLoss`"),
    ('"Slice" top: ["a", "b"]', [IMAGE], 0, "into 2 equal parts"),
    ('"SPP" spp_param { pyramid_height: 1 }', [(2, 3)], 0, "needs images"),
]


def net_text(declaration, shapes):
    inputs = "".join(
        f'layer {{ name: "in{index}" type: "Input" top: "x{index}" '
        f"input_param {{ shape {{ dim: {list(shape)} }} }} }}\n"
        for index, shape in enumerate(shapes)
    )
    bottoms = " ".join(f'bottom: "x{index}"' for index in range(len(shapes)))
    top = "" if "top:" in declaration else 'top: "y"'
    return f'{inputs}layer {{ name: "layer" {bottoms} {top} type: {declaration} }}'


def assert_reported(marked_text, part):
    with pytest.raises(CaffelikeError) as caught:
        net_from_text(marked_text.replace("^", ""))
    [found] = [item for item in caught.value.diagnostics if item.message.startswith("`layer`")]
    assert part in f"{found.message} {found.hint}"
    assert found.span.offset == marked_text.index("^")


@pytest.mark.parametrize(("declaration", "shapes", "part"), SETTINGS + SHAPES)
def test_a_wrong_field_is_pointed_at(declaration, shapes, part):
    assert_reported(net_text(declaration, shapes), part)


@pytest.mark.parametrize(("declaration", "shapes", "part"), SETTINGS)
def test_settings_are_checked_even_if_shapes_are_unknown(declaration, shapes, part):
    assert_reported(net_text(declaration, shapes).replace('"Input"', '"Missing"'), part)


@pytest.mark.parametrize(("declaration", "shapes", "index", "part"), BOTTOMS)
def test_a_wrong_bottom_is_pointed_at(declaration, shapes, index, part):
    text = net_text(declaration, shapes).replace(f'bottom: "x{index}"', f'bottom: ^"x{index}"')
    assert_reported(text, part)


def test_clip_needs_its_range():
    with pytest.raises(CaffelikeError, match="needs `min` in its `clip_param`"):
        net_from_text(net_text('"Clip"', [IMAGE]))


@pytest.mark.parametrize(
    ("declaration", "shapes", "part"),
    [('"PReLU"', [(3, 2, 4)], "slopes for 2 channels"), (LSTM % "", SEQUENCE, "for 4 inputs")],
)
def test_a_reshaped_input_must_still_fit_the_weights(declaration, shapes, part):
    net = net_from_text(net_text(declaration, shapes))
    for name, shape in zip(net.inputs, [(3, 5, 6), (3, 5)], strict=False):
        net.blobs[name].reshape(*shape)
    with pytest.raises(CaffelikeError, match=part):
        net.forward()


@pytest.mark.parametrize("label", [3, -1, 0.5, np.nan, np.inf, -np.inf])
@pytest.mark.parametrize(
    "kind",
    ["Accuracy", "BatchReindex", "HingeLoss", "InfogainLoss", "MultinomialLogisticLoss",
     "SoftmaxWithLoss"],
)  # fmt: skip
def test_a_label_that_names_no_class_is_an_error(engine, kind, label):
    matrix = [np.eye(3)] * (kind == "InfogainLoss")
    case = LayerCase(engine, f'type: "{kind}"', [np.full((3, 3), 1 / 3), [0, label, 2], *matrix])
    with pytest.raises(DataError, match=r"`layer` got the \w+ \S+ in `bottom1`.* 0 to 2"):
        case.forward()
    case.bottoms[1][1] = 1
    assert np.isfinite(case.forward()).all()


@pytest.mark.parametrize("label", [-1, 2, 255, np.nan])
def test_the_binary_losses_refuse_labels_outside_0_and_1(engine, label):
    case = LayerCase(engine, 'type: "SigmoidCrossEntropyLoss"', [normal(2), [0, label]])
    with pytest.raises(DataError, match=f"target {label} in `bottom1`"):
        case.forward()
    case = LayerCase(engine, 'type: "ContrastiveLoss"', [normal(2, 3), normal(2, 3), [0, label]])
    with pytest.raises(DataError, match=f"label {label} in `bottom2`"):
        case.forward()


@pytest.mark.parametrize(
    ("content", "part"),
    [(None, "cannot find the infogain matrix"), (b"", "holds 0 values"), (b"\x2a\x7f", "cannot")],
)
def test_a_bad_infogain_file_is_named(tmp_path, content, part):
    path = tmp_path / "gain.binaryproto"
    if content is not None:
        path.write_bytes(content)
    declaration = f'"InfogainLoss" infogain_loss_param {{ source: "{path}" }}'
    with pytest.raises(CaffelikeError, match=part) as caught:
        net_from_text(net_text(declaration, [(2, 3), (2,)]))
    assert str(path) in caught.value.diagnostics[0].message
