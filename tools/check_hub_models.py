"""Compare imports from the hub with PyTorch: `check_hub_models.py PYTHON [OWNER/NAME...]`.

PYTHON is an interpreter that has PyTorch, timm and transformers. The models are downloaded. Each
line is the largest difference, on two made-up JPEG files:

  outputs    given PyTorch's input
  pictures   the prepared input itself
  files      outputs, given our own input
  gradients  of a training step of ResNet-18, in float64: the worst blob's relative error
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

import caffelike
from caffelike.data.preparation import Preparation
from caffelike.engines import create_engine
from caffelike.interop.importing import import_model
from caffelike.model.folder import ModelFolder

MODELS = [
    "timm/resnet18.a1_in1k",
    "timm/resnet50.a1_in1k",
    "microsoft/resnet-50",
    "google/vit-base-patch16-224",
    "facebook/dinov2-small",
]
LIMITS = {"outputs": 1e-4, "pictures": 1e-5, "files": 1e-4, "gradients": 1e-8}
LOSS = """\
  - {name: label, type: Input, input_param: {shape: {dim: $batch}}}
  - {name: loss, type: SoftmaxWithLoss, bottom: [fc, label]}
"""


def write_pictures(folder: Path) -> list[Path]:
    paths, random = [folder / "wide.jpg", folder / "tall.jpg"], np.random.default_rng(0)
    for path, size in zip(paths, [(640, 427), (375, 500)], strict=True):
        blots = Image.fromarray(random.integers(0, 256, (12, 12, 3), np.uint8))
        blots.resize(size, Image.Resampling.BICUBIC).save(path)
    return paths


def output_error(folder: Path, data: np.ndarray, wanted: dict) -> float:
    outputs = caffelike.Net(folder, variables={"batch": len(data)}).forward(data=data)
    return max(abs(x - wanted.get(name, wanted.get("output"))).max() for name, x in outputs.items())


def gradient_error(folder: Path, data: np.ndarray, gradients: dict) -> float:
    (folder / "train.yaml").write_text((folder / "net.yaml").read_text() + LOSS)
    options = {"weights": folder / "weights.caffemodel", "variables": {"batch": len(data)}}
    # In float32 a few ReLUs land on the other side of 0, which moves gradients by percents.
    engine = create_engine("numpy", dtype=np.float64)
    net = caffelike.Net(folder / "train.yaml", caffelike.TRAIN, engine=engine, **options)
    net.forward(data=data, label=np.arange(len(data), dtype=np.float32))
    net.backward()
    errors = []
    for key, wanted in gradients.items():
        layer, _, name = key.removeprefix("gradient/").rpartition(".")
        blob = (net.params.get(f"{layer}.scale") or net.params[layer])[name == "bias"]
        errors.append(np.linalg.norm(blob.diff - wanted) / np.linalg.norm(wanted))
    return max(errors)


def errors(python: str, name: str, scratch: Path) -> Iterator[tuple[str, float]]:
    pictures, folder, result = write_pictures(scratch), scratch / "model", scratch / "result.npz"
    script = Path(__file__).with_name("hub_reference.py")
    quiet = os.environ | {"HF_HUB_DISABLE_PROGRESS_BARS": "1"}
    subprocess.run([python, script, name, result, *pictures], check=True, env=quiet)
    wanted = dict(np.load(result))
    import_model(f"hf:{name}", folder)
    inputs = Preparation.from_json(ModelFolder.read(folder).preparation).inputs
    prepared = np.stack([inputs(path).values for path in pictures])
    yield "outputs", output_error(folder, wanted["data"], wanted)
    yield "pictures", abs(prepared - wanted["data"]).max()
    yield "files", output_error(folder, prepared, wanted)
    if gradients := {key: x for key, x in wanted.items() if key.startswith("gradient/")}:
        yield "gradients", gradient_error(folder, wanted["data"], gradients)


def main(python: str, *names: str) -> int:
    failures = 0
    for name in names or MODELS:
        with tempfile.TemporaryDirectory() as scratch:
            for kind, error in errors(python, name, Path(scratch)):
                failures += (has_failed := not error <= LIMITS[kind])
                print(f"{name:30} {kind:10} {error:.1e}{'  FAILED' * has_failed}", flush=True)
    return min(failures, 1)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if sys.argv[1:] else __doc__)
