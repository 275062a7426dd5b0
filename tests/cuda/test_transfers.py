"""A training step uploads its batch and downloads its loss, and agrees with the reference."""

import numpy as np
import pycuda.driver
import pytest

import caffelike
from tests.support import assert_close, normal

FILLER = 'weight_filler { type: "xavier" }'


def layer(kind, bottoms, top, settings=""):
    inputs = " ".join(f'bottom: "{name}"' for name in bottoms.split())
    return f'layer {{ name: "{top}/{kind}" type: "{kind}" {inputs} top: "{top}" {settings} }}'


def conv(bottom, top, outputs, settings):
    block = f"convolution_param {{ num_output: {outputs} {settings} {FILLER} }}"
    return layer("Convolution", bottom, top, block)


def dense(bottom, top, outputs):
    block = f"inner_product_param {{ num_output: {outputs} {FILLER} }}"
    return layer("InnerProduct", bottom, top, block)


def pool(bottom, top, settings):
    return layer("Pooling", bottom, top, f"pooling_param {{ {settings} }}")


def normalized(name):
    scale = layer("Scale", name, name, "scale_param { bias_term: true }")
    return layer("BatchNorm", name, name) + scale


def classifier(bottom):
    return dense(bottom, "score", 10) + layer("SoftmaxWithLoss", "score label", "loss")


NETS = {
    "LeNet": (
        {"data": (4, 1, 28, 28), "label": (4,)},
        conv("data", "c1", 20, "kernel_size: 5"),
        pool("c1", "p1", "kernel_size: 2 stride: 2"),
        conv("p1", "c2", 50, "kernel_size: 5"),
        pool("c2", "p2", "kernel_size: 2 stride: 2"),
        dense("p2", "hidden", 500),
        layer("ReLU", "hidden", "hidden"),
        classifier("hidden"),
    ),
    "CaffeNet's layers": (
        {"data": (3, 3, 43, 43), "label": (3,)},
        conv("data", "c1", 8, "kernel_size: 11 stride: 4"),
        layer("ReLU", "c1", "c1"),
        pool("c1", "p1", "kernel_size: 3 stride: 2"),
        layer("LRN", "p1", "n1", "lrn_param { alpha: 0.1 }"),
        conv("n1", "c2", 6, "kernel_size: 5 pad: 2 group: 2"),
        dense("c2", "hidden", 16),
        layer("Dropout", "hidden", "hidden"),
        classifier("hidden"),
        layer("Accuracy", "score label", "accuracy"),
    ),
    "ResNet block": (
        {"data": (4, 3, 12, 12), "label": (4,)},
        conv("data", "stem", 8, "kernel_size: 3 pad: 1"),
        conv("stem", "a", 4, "kernel_size: 1 bias_term: false"),
        normalized("a"),
        layer("ReLU", "a", "a"),
        conv("a", "b", 8, "kernel_size: 3 pad: 1 bias_term: false"),
        normalized("b"),
        layer("Eltwise", "stem b", "sum"),
        layer("ReLU", "sum", "sum"),
        pool("sum", "mean", "pool: AVE global_pooling: true"),
        classifier("mean"),
    ),
    "MatMul and ScaleInvariantLoss": (
        {"data": (3, 2, 4, 5), "other": (3, 2, 5, 6), "label": (3, 2, 4, 6), "mask": (3, 2, 4, 6)},
        layer("Scale", "data", "scaled"),
        layer("MatMul", "scaled other", "product"),
        layer("ScaleInvariantLoss", "product label mask", "loss"),
    ),
}


def make_solver(folder, name, engine, settings):
    shapes, *layers = NETS[name]
    inputs = (
        layer("Input", "", top, f"input_param {{ shape {{ dim: {list(shape)} }} }}")
        for top, shape in shapes.items()
    )
    (folder / "net.prototxt").write_text("\n".join([*inputs, *layers]))
    (folder / "solver.prototxt").write_text(
        f'net: "{folder}/net.prototxt" base_lr: 0.01 lr_policy: "fixed" momentum: 0.9 '
        f"weight_decay: 0.001 random_seed: 1 {settings}"
    )
    return caffelike.get_solver(folder / "solver.prototxt", engine=engine)


def step(solver):
    for name in solver.net.inputs:
        blob = solver.net.blobs[name]
        values = normal(*blob.shape, seed=solver.iter)
        blob.data[...] = values > 0 if name in ("label", "mask") else values
    solver.step(1)


def count_bytes(monkeypatch, function, position):
    sizes, real = [], getattr(pycuda.driver, function)

    def counted(*arguments):
        sizes.append(arguments[position].nbytes)
        real(*arguments)

    monkeypatch.setattr(pycuda.driver, function, counted)
    return sizes


@pytest.mark.parametrize("name", NETS)
@pytest.mark.parametrize("settings", ["", 'type: "Adam" clip_gradients: 1'])
def test_a_step_moves_only_the_batch_and_the_loss(monkeypatch, tmp_path, name, settings):
    solver = make_solver(tmp_path, name, "cuda", settings)
    step(solver)
    uploads = count_bytes(monkeypatch, "memcpy_htod", 1)
    downloads = count_bytes(monkeypatch, "memcpy_dtoh", 0)
    step(solver)
    batch = [4 * np.prod(shape) for shape in NETS[name][0].values()]
    rate = [8] if "Adam" in settings else []  # it changes at every step
    assert sorted(uploads) == sorted(batch + rate)
    assert len(downloads) == 1
    assert downloads[0] <= 12  # the loss, and a word for each layer that checks its labels


@pytest.mark.parametrize("name", NETS)
def test_training_follows_the_reference(tmp_path, name):
    ours, reference = (make_solver(tmp_path, name, engine, "") for engine in ("cuda", "numpy"))
    for solver in (ours, reference) * 3:
        step(solver)
    for layer_name, blobs in reference.net.params.items():
        for got, want in zip(ours.net.params[layer_name], blobs, strict=True):
            assert_close(got.data, want.data, 1e-3)


def test_saved_weights_do_not_depend_on_cudnn(monkeypatch, tmp_path):
    for setting in ("0", "1"):
        monkeypatch.setenv("CAFFELIKE_CUDNN", setting)
        net = make_solver(tmp_path, "CaffeNet's layers", "cuda", "").net
        net.forward()
        net.save(tmp_path / f"{setting}.caffemodel")
    assert (tmp_path / "0.caffemodel").read_bytes() == (tmp_path / "1.caffemodel").read_bytes()
