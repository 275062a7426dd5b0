"""Import real models from ONNX, and hold them against ONNX Runtime and PyTorch.

    python tools/check_onnx_import.py PEER_PYTHON FOLDER [MODEL...]

PEER_PYTHON has PyTorch, timm, transformers and onnxscript. FOLDER keeps the models between runs.
A MODEL is `minilm`, or a name of timm's (or `tv-` and one of torchvision's) with `.script` or
`.dynamo` for the exporter.

Each must validate without a warning, match ONNX Runtime at batches 1 and 2, give PyTorch's gradient
of the input, and match again when it is exported.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnxruntime

import caffelike
from caffelike.config import load_net
from caffelike.deploy import derive
from caffelike.interop.importing import import_model
from caffelike.interop.onnx.export import export
from caffelike.interop.onnx.runtime import relative_error

TIMM = "resnet18 mobilenetv3_small_100 efficientnet_b0 convnext_atto vit_tiny_patch16_224"
MODELS = [*(f"{name}.{way}" for name in TIMM.split() for way in ("script", "dynamo")), "minilm"]
LIMIT = 1e-4  # of the largest value
# A ReLU whose input is within rounding of 0 falls either way, and its whole gradient with it.
GRADIENT_LIMIT = 1e-2  # of the norm


def runtime(path, feeds):
    """The first output. Items go one by one, since the file may fix a batch of 1."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)
    count = len(next(iter(feeds.values())))
    items = ({name: x[index : index + 1] for name, x in feeds.items()} for index in range(count))
    return np.concatenate([session.run(None, item)[0] for item in items])


def random_input(net, batch):
    random = np.random.default_rng(batch)
    if "input_ids" not in net.inputs:
        return {"image": random.standard_normal((batch, *net.blobs["image"].shape[1:]), np.float32)}
    shape = (batch, 11 + 9 * batch)
    return {
        "input_ids": random.integers(30000, size=shape),
        "attention_mask": (np.arange(shape[1]) < random.integers(5, shape[1], (batch, 1))) * 1,
        "token_type_ids": random.integers(2, size=shape),
    }


def forward(net, feeds):
    for name, values in feeds.items():
        net.blobs[name].reshape(*values.shape)
        net.blobs[name].data[...] = values
    return net.forward()[net.outputs[0]]


def gradient_error(net, recorded):
    forward(net, {name: recorded[name] for name in net.inputs})
    net.blobs[net.outputs[0]].diff[...] = recorded["top_diff"]
    net.backward()
    got = net.blobs["image" if "image" in net.inputs else "embeddings.word_embeddings"].diff
    return np.linalg.norm(got - recorded["gradient"]) / np.linalg.norm(recorded["gradient"])


def check(path, work):
    saved = import_model(path, work)
    text, weights = work / "net.yaml", work / "weights.caffemodel"
    findings = caffelike.validate(text, weights=weights)
    (work / "backward.yaml").write_text("import: net.yaml\nforce_backward: true\n")
    net = caffelike.Net(work / "backward.yaml", caffelike.TEST, weights=weights)
    errors = {}
    for batch in (1, 2):
        feeds = random_input(net, batch)
        wanted = runtime(path, feeds)
        errors[f"batch {batch}"] = relative_error(forward(net, feeds), wanted)
    export(derive(load_net(text)), weights, work / "again.onnx", check=False)
    if "input_ids" in feeds:  # export fixes the length
        feeds = {name: values[:, :16] for name, values in feeds.items()}
    floats = {name: values.astype(np.float32) for name, values in feeds.items()}
    again = onnxruntime.InferenceSession(work / "again.onnx").run(None, floats)[0]
    errors["exported"] = relative_error(again, runtime(path, feeds))
    passes = max(errors.values()) <= LIMIT and not findings
    errors["gradient"] = gradient_error(net, np.load(path.with_suffix(".npz")))
    passes = passes and errors["gradient"] <= GRADIENT_LIMIT
    figures = ", ".join(f"{what} {error:.0e}" for what, error in errors.items())
    print(f"{'ok' if passes else 'FAILED':6} {path.stem}: {saved.layers} layers, {figures}")
    for finding in findings:
        print(finding)
    return passes


def main(peer, folder, *names):
    Path(folder).mkdir(parents=True, exist_ok=True)
    paths = [Path(folder, f"{name}.onnx") for name in names or MODELS]
    if missing := [path.stem for path in paths if not path.exists()]:
        exporter = Path(__file__).with_name("export_pytorch_models.py")
        subprocess.run([peer, exporter, folder, *missing], check=True)
    results = []
    for path in paths:
        with tempfile.TemporaryDirectory() as work:
            try:
                results.append(check(path, Path(work)))
            except caffelike.CaffelikeError as error:
                results.append(print(f"FAILED {path.stem}: {error}"))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if sys.argv[2:] else __doc__)
