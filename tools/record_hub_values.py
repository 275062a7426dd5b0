"""Record what timm and transformers compute for the tiny models of tests/interop/hub/cases.py.

Run it with a Python that has both, and PyTorch (caffelike is not needed):

    python tools/record_hub_values.py
"""

import json
import runpy
import tempfile
from pathlib import Path

import numpy as np
from hub_reference import Reference
from safetensors.numpy import load_file

TESTS = Path(__file__).resolve().parents[1] / "tests" / "interop" / "hub"
cases = runpy.run_path(str(TESTS / "cases.py"))


def shapes_in_its_file(folder):
    fresh = Reference(str(folder), pretrained=False)
    if fresh.is_timm:
        tensors = fresh.model.state_dict()
    else:
        fresh.model.save_pretrained(folder / "fresh")
        tensors = load_file(folder / "fresh" / "model.safetensors")
    return {key: list(values.shape) for key, values in tensors.items()}


def record(name, files, folder, pictures):
    """Large arrays are kept as their products with made-up ones, to which every value adds."""
    shapes = shapes_in_its_file(cases["write_repository"](folder, files))
    reference = Reference(str(cases["write_repository"](folder, files, shapes)), files.get("size"))
    prepared = reference.prepare(pictures)
    found = {"shapes": shapes, "prepared": [cases["digest"](x.numpy()) for x in prepared]}
    found["outputs"] = {key: x.tolist() for key, x in reference.outputs(prepared).items()}
    if name in cases["TRAINED"]:
        gradients = reference.gradients(prepared)
        found["gradients"] = {key: cases["digest"](x) for key, x in gradients.items()}
    return json.dumps(found).encode()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        pictures = cases["write_pictures"](Path(temporary))
        recorded = {
            name: record(name, files, Path(temporary, name), pictures)
            for name, files in cases["CASES"].items()
        }
    np.savez_compressed(TESTS / "pytorch_values.npz", **recorded)
