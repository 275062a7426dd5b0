"""Imported models against what timm and transformers computed for the same files."""

import json

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

import caffelike
from caffelike.data.preparation import Preparation
from caffelike.diagnostics import FileError, UsageError
from caffelike.interop.hub import read_backbone
from caffelike.interop.importing import import_model
from caffelike.model.weights import StoredWeights
from tests.interop.hub.cases import CASES, TRAINED, digest, write_pictures
from tests.support import assert_close, normal

LOSS = """\
  - {name: label, type: Input, input_param: {shape: {dim: 3}}}
  - {name: loss, type: SoftmaxWithLoss, bottom: [%s, label]}
"""


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "model"


def preparation_in(folder):
    return Preparation.from_json(json.loads((folder / "model.json").read_text())["preparation"])


def prepared_pictures(folder):
    inputs = preparation_in(folder).inputs
    return np.stack([inputs(path).values for path in write_pictures(folder)])


@pytest.mark.parametrize("name", CASES)
def test_picture_files_give_pytorchs_outputs(repository, recorded, folder, name):
    size = CASES[name].get("size")
    import_model(repository(name), folder, {"data": (1, 3, *size)} if size else {})
    pictures = prepared_pictures(folder)
    assert_close(np.array([digest(x) for x in pictures]), recorded[name]["prepared"])
    net = caffelike.Net(folder, engine="numpy")
    net.blobs["data"].reshape(*pictures.shape)
    outputs, wanted = net.forward(data=pictures), recorded[name]["outputs"]
    assert len(outputs) == len(wanted)
    for key, values in outputs.items():
        assert_close(values, np.array(wanted.get(key, wanted.get("output"))))


@pytest.mark.parametrize("name", TRAINED)
def test_a_training_step_has_pytorchs_gradients(repository, recorded, folder, name):
    (scores,) = import_model(repository(name), folder, {}).outputs
    (folder / "train.yaml").write_text((folder / "net.yaml").read_text() + LOSS % scores)
    options = {"weights": folder / "weights.caffemodel", "variables": {"batch": 3}}
    net = caffelike.Net(folder / "train.yaml", caffelike.TRAIN, engine="numpy", **options)
    net.forward(data=prepared_pictures(folder), label=np.float32([0, 1, 2]))
    net.backward()
    for key, (length, product) in recorded[name]["gradients"].items():
        layer = key if key in net.params else key.rpartition(".")[0]
        blobs = net.params.get(f"{layer}.scale") or net.params[layer]
        found = digest(blobs[key.endswith("bias")].diff)
        assert found == pytest.approx([length, product], abs=1e-3 * length + 1e-6), key


@pytest.mark.parametrize("name", ["seresnext_t", "timm_vit", "vit"])
def test_the_net_takes_the_models_own_file_as_weights(repository, folder, name):
    import_model(source := repository(name), folder)
    nets = [
        caffelike.Net(folder / "net.yaml", caffelike.TEST, weights=weights, engine="numpy")
        for weights in (folder / "weights.caffemodel", source / "model.safetensors")
    ]
    assert_close(nets[1].get_flat_params(), nets[0].get_flat_params(), 0)


def test_a_resnet_is_a_line_for_each_stage_and_has_no_warning(repository, folder):
    import_model(repository("resnet50"), folder)
    lines = (folder / "net.yaml").read_text().splitlines()
    assert (
        "  - {name: layer3, use: bottleneck_stage, with: {width: 64, depth: 2, stride: 2}}" in lines
    )
    assert len(lines) < 16
    assert caffelike.validate(folder) == []


@pytest.mark.parametrize(
    ("name", "config", "classes"),
    [
        ("vit", {}, ("ant", "bee", "cat")),
        ("vit", {"id2label": {"2": "c", "0": "a", "1": "b"}}, ("a", "b", "c")),
        ("vit", {"id2label": {str(i): f"LABEL_{i}" for i in range(3)}}, ()),
        ("vit", {"id2label": {"0": "too few"}}, ()),
        ("resnet18", {"label_descriptions": {"bee": "honey bee"}}, ("ant", "honey bee", "cat")),
        ("resnet18", {"label_names": None}, ()),
        ("dinov2", {}, ()),
    ],
)
def test_classes_keep_their_names(repository, name, config, classes):
    assert read_backbone(repository(name, config)).preparation.target.classes == classes


@pytest.mark.parametrize("name", ["resnet_d", "microsoft_basic", "vit", "registers"])
def test_a_backbone_takes_a_new_head(repository, tmp_path, name):
    backbone = read_backbone(repository(name), (64, 96))
    layers = backbone.layers
    backbone.save_body(weights := tmp_path / "body.caffemodel")
    data = "{name: data, type: Input, input_param: {shape: {dim: [2, 3, 64, 96]}}}"

    def blobs_after(head):
        lines = ", ".join([data, *layers.body, *head])
        (path := tmp_path / "new.yaml").write_text(f"import: {layers.library}\nlayer: [{lines}]")
        net = caffelike.Net(path, caffelike.TEST, weights=weights, engine="numpy")
        assert set(net.params) == {layer.name for layer in StoredWeights(weights).layers()}
        net.forward(data=normal(2, 3, 64, 96))
        return net.blobs

    assert blobs_after(layers.to_vector)["features"].data.shape == (2, layers.maps[-1].width)
    blobs = blobs_after(layers.to_maps)
    for blob, width, stride in layers.maps:
        assert blobs[blob].data.shape == (2, width, 64 // stride, 96 // stride)


def test_weights_may_be_in_several_files_and_of_half_precision(repository):
    source = repository("vit")
    tensors = {key: x.astype("f2") for key, x in load_file(source / "model.safetensors").items()}
    (source / "model.safetensors").unlink()
    places = {key: f"part{len(key) % 2}.safetensors" for key in tensors}
    for file in set(places.values()):
        save_file({key: tensors[key] for key in tensors if places[key] == file}, source / file)
    (source / "model.safetensors.index.json").write_text(json.dumps({"weight_map": places}))
    last = read_backbone(source).imported().weights[-1]
    assert (last.blobs[0] == tensors["classifier.weight"]).all()
    (source / "part1.safetensors").unlink()
    with pytest.raises(FileError, match=r"names `part1\.safetensors`, which is not beside it"):
        read_backbone(source)


@pytest.mark.parametrize(
    ("name", "config", "named"),
    [
        *(
            ("resnet18", {"architecture": other}, other)
            for other in ("resnetaa50", "resnet50_gn", "resnetv2_50", "resnet51q", "convnext_atto")
        ),
        ("resnet18", {"model_args": {"output_stride": 8}}, "output_stride: 8"),
        ("resnet18", {"model_args": {"act_layer": "silu"}}, "act_layer"),
        ("resnet18", {"global_pool": "max"}, "global_pool"),
        ("timm_vit", {"global_pool": "avg"}, "global_pool"),
        ("timm_vit", {"architecture": "vit_base_patch16_clip_224"}, "clip"),
        ("microsoft", {"downsample_in_bottleneck": True}, "downsample_in_bottleneck"),
        ("microsoft", {"hidden_act": "silu"}, "hidden_act"),
        ("vit", {"model_type": "bert"}, "bert"),
        ("vit", {"architectures": ["ViTForMaskedImageModeling"]}, "ViTForMasked"),
        ("vit", {"hidden_act": "gelu_new"}, "gelu_new"),
        ("dinov2", {"use_swiglu_ffn": True}, "use_swiglu_ffn"),
    ],
)
def test_a_net_that_computes_something_else_is_refused_by_name(repository, name, config, named):
    source = repository(name, config)
    (source / "model.safetensors").unlink()  # so it is refused before they are fetched
    with pytest.raises(FileError, match=f"{named}.*cannot be imported"):
        read_backbone(source)


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        (
            "resnet18",
            {"shapes": {"layer1.0.attn.weight": [3]}},
            r"no layer takes `layer1\.0\.attn`",
        ),
        ("resnet18", {"shapes": {"conv1.bias": [64]}}, r"no parameter for `conv1\.bias`"),
        (
            "resnet18",
            {"shapes": {"layer1.1.conv1.weight": None}},
            r"`layer1\.1\.conv1` has 1 param",
        ),
        ("resnet18", {"shapes": {"conv1.weight": [64, 3, 3, 3]}}, r"`conv1` has the shape"),
        ("resnet18", {"shapes": {"conv1.weight": None}}, r"lack `conv1\.weight`"),
        ("vit", {"config": {"num_hidden_layers": 1}}, "they have 2 blocks"),
        ("vit", {"config": {"num_attention_heads": 5}}, "among 5 heads"),
        ("vit", {"config": {"num_attention_heads": "3"}}, "not a whole number"),
        ("vit", {"config": {"hidden_dropout_prob": 2}}, "hidden_dropout_prob"),
        (
            "vit",
            {"shapes": {"vit.embeddings.position_embeddings": [1, 16, 12]}},
            "not for a square",
        ),
    ],
)
def test_files_that_disagree_are_refused_and_nothing_is_written(
    repository, folder, name, changes, message
):
    with pytest.raises(FileError, match=message):
        import_model(repository(name, **changes), folder)
    assert not folder.exists()


@pytest.mark.parametrize(
    "processor", [{"resample": 1}, {"image_processor_type": "Other"}, {"image_std": 0}]
)
def test_an_unknown_preparation_is_left_out_and_said_so(repository, processor):
    backbone = read_backbone(repository("vit", processor=processor))
    assert backbone.preparation is None
    assert next(iter(processor)) in backbone.notes[0]


@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        ({"image": (1, 3, 32, 32)}, "one input, `data`"),
        ({"data": (3, 32, 32)}, "one input, `data`"),
        ({"data": (1, 1, 32, 32)}, "takes 3 channels, not 1"),
        ({"data": (1, 3, 32, 4)}, "smaller than one patch"),
    ],
)
def test_a_wrong_input_is_refused(repository, folder, shapes, message):
    with pytest.raises(UsageError, match=message):
        import_model(repository("vit"), folder, shapes)


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("config.json", None, r"has no `config\.json`"),
        ("config.json", '{"a": }', "1:7: .* is not JSON"),
        ("config.json", "[]", "no table of settings"),
        ("config.json", "{}", "not that of a model of timm or transformers"),
        ("model.safetensors", None, r"has no `model\.safetensors`"),
        ("model.safetensors", "version https://git-lfs.github.com/spec/v1", "Git LFS pointer"),
    ],
)
def test_a_damaged_folder_is_refused(repository, file, text, message):
    source = repository("vit")
    (source / file).unlink()
    if text:
        (source / file).write_text(text)
    with pytest.raises(FileError, match=message):
        read_backbone(source)


def test_arguments_of_timm_that_concern_only_training_are_no_obstacle(repository):
    arguments = {"zero_init_last": False, "drop_rate": 0.2, "drop_path_rate": 0}
    (note,) = read_backbone(repository("resnet18", {"model_args": arguments})).notes
    assert "`drop_rate`" in note
