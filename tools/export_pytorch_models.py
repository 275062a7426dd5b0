"""Export models to ONNX for check_onnx_import.py, which runs this with a Python that has timm.

    export_pytorch_models.py FOLDER NAME.EXPORTER...

Beside each model goes an .npz file with an input, a gradient of the output and PyTorch's gradient
of the input, which is worked out in float64.
"""

import shutil
import sys
from pathlib import Path

import numpy as np
import torch
from huggingface_hub import hf_hub_download

for operator in ("nms", "qnms"):  # without these, torchvision fails to load on PyTorch's CPU build
    if not hasattr(torch.ops.torchvision, operator):
        torch.library.define(f"torchvision::{operator}", "(Tensor a, Tensor b, float c) -> Tensor")

import timm  # noqa: E402
import torchvision  # noqa: E402


class MainOutput(torch.nn.Module):
    """A segmentation model without the dictionary that it returns."""

    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, image):
        return self.model(image)["out"]


def create(name):
    """A model of timm's or, as `tv-NAME`, of torchvision's, and the size of its pictures."""
    if not name.startswith("tv-"):
        model = timm.create_model(name)
        return model, model.pretrained_cfg["input_size"][-1]
    name = name.removeprefix("tv-")
    if name in torchvision.models.list_models(torchvision.models.segmentation):
        return MainOutput(torchvision.models.get_model(name, weights_backbone=None)), 97
    return torchvision.models.get_model(name), 224


def randomize(model, size):
    """Fresh models have zero biases and tiny layer scales, which would hide mistakes."""
    for parameter in model.parameters():
        if parameter.squeeze().dim() <= 1 or not parameter.any():
            parameter.data += 0.1 * torch.randn_like(parameter)
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = None
    with torch.no_grad():
        model.train()(torch.randn(2, 3, size, size))
    for name, statistic in model.named_buffers():
        if name.endswith("running_var"):
            statistic *= 1 + torch.rand_like(statistic)
            statistic += 0.01
    return model.eval()


def record_gradient(path, run, leaf, **inputs):
    exact = leaf.detach().double().requires_grad_()
    output = run(exact)
    top_diff = torch.randn(output.shape)
    output.backward(top_diff.double())
    np.savez(path.with_suffix(".npz"), top_diff=top_diff, gradient=exact.grad, **inputs)


def fetch_minilm(path):
    """Token ids have no gradient, so that of their embeddings is recorded."""
    from transformers import AutoModel

    shutil.copy(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), path)
    model = AutoModel.from_pretrained("sentence-transformers/all-MiniLM-L6-v2").eval().double()
    ids = torch.randint(30000, (2, 12))
    mask = (torch.arange(12) < torch.tensor([[12], [7]])).long()
    others = {"attention_mask": mask, "token_type_ids": ids % 2}
    words = model.get_input_embeddings()(ids)
    record_gradient(
        path, lambda x: model(inputs_embeds=x, **others)[0], words, input_ids=ids, **others
    )


def export(path):
    name, exporter = path.stem.rsplit(".", 1)
    model, size = create(name)
    model = randomize(model, size)
    image = torch.randn(1, 3, size, size)
    options = {"dynamo": True} if exporter == "dynamo" else {"dynamo": False, "opset_version": 17}
    torch.onnx.export(model, (image,), path, input_names=["image"], verbose=False, **options)
    record_gradient(path, model.double().requires_grad_(False), image, image=image)


if __name__ == "__main__":
    torch.set_num_threads(1)
    for stem in sys.argv[2:]:
        torch.manual_seed(0)
        (fetch_minilm if stem == "minilm" else export)(Path(sys.argv[1], f"{stem}.onnx"))
        print("exported", stem, flush=True)
