import errno
import logging
import os
import struct

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import caffelike
from caffelike.formats import wire
from caffelike.formats.atomic import atomic_write
from caffelike.formats.blobs import array_from_blob, decode_blob
from caffelike.proto import pb
from tests.support import net_from_text, normal

WEIGHT, BIAS = normal(2, 3), normal(2)


def net_of(*names, extra="", **options):
    layers = [
        f'layer {{ name: "{name}" type: "InnerProduct" bottom: "x" top: "top{index}" {extra} '
        'inner_product_param { num_output: 2 weight_filler { type: "gaussian" } } }'
        for index, name in enumerate(names)
    ]
    return net_from_text("\n".join(['input: "x" input_shape { dim: [1, 3] }', *layers]), **options)


def blob(values, field="data"):
    return pb.BlobProto(shape={"dim": values.shape}, **{field: values.ravel().tolist()})


def old_blob(values):
    sizes = {
        "num": 1,
        "channels": 1,
        "height": len(np.atleast_2d(values)),
        "width": values.shape[-1],
    }
    return pb.BlobProto(data=values.ravel().tolist(), **sizes)


def field(number, content):
    return b"".join(wire.delimited(number, [content]))


def model(**layers):
    return pb.NetParameter(
        layer=[{"name": name, "blobs": map(blob, arrays)} for name, arrays in layers.items()]
    ).SerializeToString()


def fork_model():
    """Its field 148 is no ClipParameter, and its weights are stored one field for each value."""
    unpacked = b"".join(b"\x2d" + struct.pack("<f", value) for value in WEIGHT.ravel())
    unpacked += pb.BlobProto(shape={"dim": WEIGHT.shape}).SerializeToString()
    blobs = field(7, unpacked) + field(7, blob(BIAS).SerializeToString())
    return field(100, field(148, b"\xff\xff") + blobs + field(1, b"a"))


FILES = {
    "today": model(a=[WEIGHT, BIAS]),
    "double": pb.NetParameter(
        layer=[{"name": "a", "blobs": [blob(WEIGHT, "double_data"), blob(BIAS, "double_data")]}]
    ).SerializeToString(),
    "v1": pb.NetParameter(
        layers=[{"name": "a", "blobs": [old_blob(WEIGHT), old_blob(BIAS)]}]
    ).SerializeToString(),
    "v0": pb.NetParameter(
        layers=[{"layer": {"name": "a", "blobs": [old_blob(WEIGHT), old_blob(BIAS)]}}]
    ).SerializeToString(),
    "fork": fork_model(),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "weights.caffemodel"


@pytest.mark.parametrize("kind", FILES)
def test_files_of_every_age_load(kind, path, engine):
    path.write_bytes(FILES[kind])
    net = net_of("a", weights=path, engine=engine)
    assert net.get_flat_params().tolist() == [*WEIGHT.ravel(), *BIAS]


@pytest.mark.parametrize("name", ["w.caffemodel", "w.caffemodel.h5"])
def test_saved_weights_come_back(name, tmp_path, engine):
    names = ("a/b", "a", "a/0", "/c//", "", "twin", "twin", "größe")
    saved, loaded = net_of(*names, engine=engine), net_of(*names, engine=engine)
    saved.save(tmp_path / name)
    assert h5py.is_hdf5(tmp_path / name) == name.endswith(".h5")
    loaded.copy_from(tmp_path / name)
    assert loaded.get_flat_params().tolist() == saved.get_flat_params().tolist()


def test_a_saved_file_is_a_plain_net_parameter(path):
    net = net_of("a")
    net.save(path)
    layer = pb.NetParameter.FromString(path.read_bytes()).layer[1]
    assert (layer.name, layer.type, layer.bottom) == ("a", "InnerProduct", ["x"])
    assert list(layer.blobs[0].shape.dim) == [2, 3]
    assert list(layer.blobs[0].data) == net.params["a"][0].data.ravel().tolist()


def test_hdf5_holds_a_shared_parameter_under_its_owner(path, caplog):
    shared = 'param { name: "w" } param { name: "b" }'
    net = net_of("a", "b", extra=shared)
    net.save_hdf5(path)
    with h5py.File(path) as file:
        assert (list(file["data/a"]), list(file["data/b"])) == (["0", "1"], [])
    again = net_of("a", "b", extra=shared, weights=path)
    assert again.params["b"][0].data.tolist() == net.params["a"][0].data.tolist()
    assert "initial values" not in caplog.text


def test_a_partial_match_is_listed(path, caplog):
    path.write_bytes(model(a=[WEIGHT, BIAS], old=[WEIGHT]))
    net_of("a", "new", weights=path)
    assert caplog.records[-1].levelno == logging.WARNING
    assert caplog.messages[-1].endswith(
        "loaded `a`; skipped, as the net has no such layer: `old`; "
        "left at their initial values: `new`"
    )


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "is empty"),
        (model(a=[WEIGHT, BIAS], b=[WEIGHT, BIAS])[:-5], "cut short in the layer `b`"),
        (FILES["v0"][:-5], "cut short in the layer `a`"),
        (model(a=[WEIGHT, BIAS]) + bytes(9), "damaged after the layer `a`"),
        (model(a=[WEIGHT, BIAS], b=[WEIGHT.T, BIAS]), r"blob 0 of `b`.*\(2, 3\).*\(3, 2\)"),
        (model(a=[WEIGHT, BIAS], b=[WEIGHT]), "`b` has 2 parameter blobs"),
        (model(input=[], c=[WEIGHT, BIAS]), r"(?s)no layer .* matches.*`c`.*`a`, `b`"),
        (
            pb.NetParameter(layer=[{"name": "b", "blobs": [{"data": [1, 2]}]}]).SerializeToString(),
            "blob 0 of the layer `b`.*2 values",
        ),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "Git LFS"),
        (b"<!DOCTYPE html><html></html>", "web page"),
        (b'layer {\n  name: "a"\n  type: "ReLU"\n}\n' * 2, "it is text"),
        (b"\x89HDF\r\n\x1a\n" + bytes(40), "cut short or damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_and_changes_nothing(content, words, path):
    path.write_bytes(content)
    net = net_of("a", "b")
    before = net.get_flat_params()
    with pytest.raises(caffelike.CaffelikeError, match=words) as caught:
        net.copy_from(path)
    assert str(path) in str(caught.value)
    assert net.get_flat_params().tolist() == before.tolist()


def test_a_missing_file_and_a_folder_are_named(tmp_path):
    with pytest.raises(caffelike.MissingFileError, match="nothing"):
        net_of("a", weights=tmp_path / "nothing")
    with pytest.raises(caffelike.FileError, match="directory"):
        net_of("a", weights=tmp_path)


@pytest.mark.filterwarnings("ignore:overflow")  # a damaged double may not fit in a float
def test_every_cut_is_noticed_and_no_damage_escapes_as_another_error(path):
    net = net_of("a")
    for content in FILES.values():
        for at in range(len(content)):
            path.write_bytes(content[:at])
            with pytest.raises(caffelike.FileError):
                net.copy_from(path)
            path.write_bytes(content[:at] + b"\xff" + content[at + 1 :])
            try:
                net.copy_from(path)
            except caffelike.CaffelikeError as error:
                assert str(path) in str(error)


@given(st.lists(st.integers(0, 4), max_size=5))
def test_blobs_agree_with_protobuf(shape):
    values = normal(*shape)
    message = caffelike.io.array_to_blobproto(values, -values)
    assert (list(message.shape.dim), list(message.diff)) == (shape, (-values).ravel().tolist())
    assert np.array_equal(decode_blob(blob(values).SerializeToString()), values)
    assert np.array_equal(array_from_blob(message, diff=True), -values)


def test_weights_beyond_protobufs_limit_go_to_hdf5(path, monkeypatch):
    monkeypatch.setattr(wire, "MAX_MESSAGE_BYTES", 50)
    net = net_of("a")
    with pytest.raises(caffelike.FileError, match="save_hdf5"):
        net.save(path)
    assert not list(path.parent.iterdir())
    net.save_hdf5(path)
    assert net_of("a", weights=path).get_flat_params().tolist() == net.get_flat_params().tolist()


def test_inline_blobs_are_loaded_and_checked():
    blobs = "blobs { shape { dim: [2, 3] } data: [1, 2, 3, 4, 5, 6] } blobs { shape { dim: 2 } "
    net = net_of("a", extra=blobs + "data: [7, 8] }")
    assert net.forward(x=[[1, 0, 1]])["top0"].tolist() == [[11, 18]]
    with pytest.raises(caffelike.ShapeError, match=r"net.prototxt:2:.*`a`.*1 values"):
        net_of("a", extra=blobs + "data: 7 }")


def test_a_flat_vector_loads_like_any_weights(tmp_path):
    np.save(tmp_path / "flat.npy", np.arange(8.0))
    assert net_of("a", weights=tmp_path / "flat.npy").params["a"][1].data.tolist() == [6, 7]


def test_nets_that_share_see_each_others_changes_but_not_diffs(engine, path):
    owner, user = net_of("a", engine=engine), net_of("a", "own", engine=engine)
    x = normal(1, 3)
    user.forward(x=x)
    user.share_with(owner)
    path.write_bytes(FILES["today"])
    owner.copy_from(path)
    assert user.forward(x=x)["top0"] == pytest.approx(x @ WEIGHT.T + BIAS, abs=1e-5)
    user.params["a"][0].data[...] = 0
    user.params["a"][0].diff[...] = 1
    assert owner.forward(x=x)["top0"] == pytest.approx(BIAS[None])
    assert not owner.get_flat_diffs().any()


def test_a_full_disk_is_named_and_leaves_the_old_file(path, monkeypatch):
    def fail(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    path.write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", fail)
    for save in (net_of("a").save, net_of("a").save_hdf5):
        with pytest.raises(caffelike.FileError, match=r"weights\.caffemodel.*disk is full"):
            save(path)
    assert [item.read_bytes() for item in path.parent.iterdir()] == [b"old"]


def test_an_atomic_write_follows_links_and_names_a_missing_folder(path, tmp_path):
    (tmp_path / "link").symlink_to(path)
    with atomic_write(tmp_path / "link") as temporary:
        temporary.write_bytes(b"new")
        assert not path.exists()
    assert path.read_bytes() == b"new"
    with pytest.raises(caffelike.FileError, match="absent` does not exist"):
        net_of("a").save(tmp_path / "absent" / "weights")


def test_of_a_name_that_is_stored_twice_the_last_counts(path):
    twice = net_of("a", "a")
    twice.save(path)
    once = net_of("a")
    once.copy_from(path)
    np.testing.assert_array_equal(once.params["a"][0].data, twice.layers[-1].blobs[0].data)
