"""Run a model in timm or transformers, for check_hub_models.py and record_hub_values.py.

It needs a Python that has both, and PyTorch (caffelike is not needed):

    python tools/hub_reference.py OWNER/NAME RESULT.npz PICTURE...
"""

import json
import sys
from pathlib import Path

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from PIL import Image

if torch.__version__.endswith("+cpu"):  # beside which torchvision may not find its own operators
    for operator in ("nms", "qnms"):
        torch.library.define(f"torchvision::{operator}", "(Tensor a, Tensor b, float c) -> Tensor")

import timm
import transformers


class Reference:
    """`source` is a name on the hub, or a folder. `size` replaces that of its pictures."""

    def __init__(self, source, size=None, pretrained=True):
        is_local = Path(source).is_dir()
        file = Path(source, "config.json") if is_local else hf_hub_download(source, "config.json")
        config = json.loads(Path(file).read_text())
        self.size, self.is_timm = size, "architecture" in config
        if self.is_timm:
            name = f"{'local-dir' if is_local else 'hf-hub'}:{source}"
            self.model = timm.create_model(name, pretrained=pretrained)
            settings = timm.data.resolve_model_data_config(self.model)
            self.channels = settings["input_size"][0]
            settings["input_size"] = (self.channels, *(size or settings["input_size"][1:]))
            self._transform = timm.data.create_transform(**settings)
        else:
            kind = getattr(transformers, config["architectures"][0])
            settings = transformers.AutoConfig.from_pretrained(source)
            self.model = kind.from_pretrained(source) if pretrained else kind(settings)
            self.channels = settings.num_channels
            self._processor = transformers.AutoImageProcessor.from_pretrained(source, backend="pil")
        self.model.eval()

    def prepare(self, paths):
        pictures = [
            Image.open(path).convert("RGB" if self.channels == 3 else "L") for path in paths
        ]
        if self.is_timm:
            return torch.stack([self._transform(picture) for picture in pictures])
        options = {"size": {"height": self.size[0], "width": self.size[1]}} if self.size else {}
        return self._processor(pictures, return_tensors="pt", **options).pixel_values

    def __call__(self, x):
        """The outputs, under the names that they get in an import."""
        if self.is_timm:
            return {"output": self.model(x)}
        outputs = self.model(x, **{"interpolate_pos_encoding": True} if self.size else {})
        if "logits" in outputs or outputs.last_hidden_state.ndim == 4:
            return {"output": outputs.get("logits", outputs.get("pooler_output")).flatten(1)}
        return {name: outputs[name] for name in ("last_hidden_state", "pooler_output")}

    def outputs(self, x):
        with torch.no_grad():
            return {name: values.numpy() for name, values in self(x).items()}

    def gradients(self, x):
        """Of a training step's cross-entropy, in float64, where picture `i` is of class `i`."""
        self.model.double().train()
        (scores,) = self(x.double()).values()
        torch.nn.functional.cross_entropy(scores, torch.arange(len(x))).backward()
        found = {name: p.grad for name, p in self.model.named_parameters() if p.grad is not None}
        if not self.is_timm:  # it renames tensors as it loads them
            found = transformers.core_model_loading.revert_weight_conversion(self.model, found)
        return {name: gradient.numpy() for name, gradient in found.items()}


if __name__ == "__main__":
    source, result, *pictures = sys.argv[1:]
    reference = Reference(source)
    prepared = reference.prepare(pictures)
    arrays = {"data": prepared.numpy(), **reference.outputs(prepared)}
    if source.startswith("timm/resnet18"):
        arrays |= {f"gradient/{key}": x for key, x in reference.gradients(prepared).items()}
    np.savez(result, **arrays)
