"""Models that cannot be imported get one clear error, and leave nothing behind."""

import numpy as np
import onnx
import pytest

from caffelike.diagnostics import CaffelikeError, FileError
from caffelike.engines.choice import use_cpu
from caffelike.interop.importing import import_model
from caffelike.interop.onnx.importer.operators import CONVERTERS
from tests.interop.onnx.importer.models import Imported, classifier, model

LINEAR = "g (float[N, 3] x) => (float[N, 2] y) { p = MatMul(x, w) y = Relu(p) }"
MISSPELLED = """g (float[1, 1, 2] x) => (float[] y) <float[3] by = {1, 1, 2}> {
    y = Resize<nearest_mode = "flor">(x, , by) }"""


def refusal(folder, content):
    if isinstance(content, onnx.ModelProto):
        content = content.SerializeToString()
    (folder / "model.onnx").write_bytes(content)
    with pytest.raises(CaffelikeError) as caught:
        import_model(folder / "model.onnx", folder / "out")
    assert not [path for path in folder.iterdir() if path.name.startswith((".", "out"))]
    return str(caught.value)


def test_all_that_is_unsupported_is_listed_at_once(tmp_path):
    text = """g (float[1, 2, 4, 4] x) => (float[] y) <float[4] half = {1, 1, 0.5, 0.5}> {
        a = Atan(x) b = Atan(a) c = Resize<mode = "linear", antialias = 1>(b, , half)
        d = shop.Secret(c) e = Relu(d) s = Shape(e) f = Reshape(e, s) y = Det(f) }"""
    said = refusal(tmp_path, model(text, 18)).splitlines()
    assert "has 4 operators" in said[0]
    assert said[1:5] == [
        "  Atan: 2 nodes, such as `a`",
        "  Resize with `antialias`: the node `c`",
        "  shop.Secret: the node `d`",
        "  Det: the node `y`",
    ]


def test_a_shape_that_depends_on_values_is_traced_to_its_cause(tmp_path):
    text = "g (float[1, 2] x) => (float[] y) { n = NonZero(x) s = Shape(n) y = Expand(x, s) }"
    assert "NonZero: the node `n`" in refusal(tmp_path, model(text))


def test_random_numbers_are_not_frozen_into_a_constant(tmp_path):
    text = "g (float[1, 2] x) => (float[] y) { r = RandomNormal<shape = [1, 2]>() y = Add(x, r) }"
    assert "RandomNormal: the node" in refusal(tmp_path, model(text))


def test_a_disagreement_with_onnx_runtime_is_an_error(tmp_path, monkeypatch):
    monkeypatch.setitem(
        CONVERTERS, "Relu", lambda net, node: net.add("TanH", net.blob(node.inputs[0]))
    )
    assert "disagrees with ONNX Runtime" in refusal(tmp_path, model(LINEAR, w=(3, 2)))


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "is empty"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (b"<!DOCTYPE html><html></html>", "a web page"),
        (model(LINEAR, w=(3, 2)).SerializeToString()[:60], "cut short"),
        (model(LINEAR, 6, w=(3, 2)), "opset 6"),
        (model(LINEAR, 999, w=(3, 2)), "opset 999"),
        (model(MISSPELLED), "a node has a wrong setting"),
        (model(LINEAR), "`w` is read before anything writes it"),
        (model(LINEAR, w=(4, 2)), "is no valid model: the `MatMul` node `p`"),
    ],
)
def test_other_files_are_named_for_what_they_are(tmp_path, content, words):
    assert words in refusal(tmp_path, content)


def test_damage_never_ends_in_another_exception(tmp_path):
    use_cpu("numpy")
    content, random, refused = classifier().SerializeToString(), np.random.default_rng(0), 0
    for attempt in range(150):
        damaged = bytearray(content)
        damaged[random.integers(len(content))] = random.integers(256)
        (tmp_path / "model.onnx").write_bytes(damaged)
        try:
            import_model(tmp_path / "model.onnx", tmp_path / str(attempt), check=False)
        except CaffelikeError:
            refused += 1
    assert refused > 20


def with_external_weights(location, **more):
    source = model(LINEAR, w=(3, 2))
    (tensor,) = source.graph.initializer
    content = tensor.raw_data
    onnx.external_data_helper.set_external_data(tensor, "placeholder", **more)
    tensor.external_data[0].value = location
    tensor.ClearField("raw_data")
    return source, content


def test_weights_are_read_from_beside_the_model(tmp_path):
    source, content = with_external_weights("parts/w.bin", offset=4, length=24)
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts" / "w.bin").write_bytes(bytes(4) + content + bytes(4))
    Imported(tmp_path, source).check(x=(2, 3))


@pytest.mark.parametrize("location", ["../w.bin", "{outside}/w.bin", "link.bin", "linked/w.bin"])
def test_weights_are_read_from_nowhere_else(tmp_path, location):
    source, content = with_external_weights(location.format(outside=tmp_path))
    (tmp_path / "w.bin").write_bytes(content)
    (folder := tmp_path / "inner").mkdir()
    (folder / "link.bin").symlink_to(tmp_path / "w.bin")
    (folder / "linked").symlink_to(tmp_path)
    assert "leads out of its folder" in refusal(folder, source)


def test_missing_and_short_weights_are_named(tmp_path):
    source, content = with_external_weights("w.bin", length=24)
    assert "`w.bin`, which is not beside it" in refusal(tmp_path, source)
    (tmp_path / "w.bin").write_bytes(content[:20])
    assert "w.bin` is cut short" in refusal(tmp_path, source)


def test_a_second_import_replaces_nothing(tmp_path):
    Imported(tmp_path, model(LINEAR, w=(3, 2)))
    with pytest.raises(FileError, match="already exists"):
        import_model(tmp_path / "model.onnx", tmp_path / "out")
