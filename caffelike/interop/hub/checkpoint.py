"""A repository's tensors, as the source of what its config.json does not say."""

from __future__ import annotations

from caffelike.config.entries import linear_entry
from caffelike.engines.tensor import Shape
from caffelike.interop.hub.backbone import misfit
from caffelike.interop.hub.repository import Repository


class Checkpoint:
    """Making one downloads the weights, so refuse first what the settings alone rule out."""

    def __init__(self, repository: Repository) -> None:
        self.source, self.tensors = repository.name, repository.tensors()

    def __contains__(self, key: str) -> bool:
        return key in self.tensors

    def shape(self, key: str, axes: int) -> Shape:
        if key not in self.tensors:
            raise misfit(self.source, f"they lack `{key}`")
        if len(shape := self.tensors[key].shape) != axes or 0 in shape:
            raise misfit(self.source, f"`{key}` has the shape {shape}")
        return shape

    def outputs(self, module: str, axes: int = 4) -> int:
        """Of a convolution, or with 2 `axes` of a linear layer."""
        return self.shape(f"{module}.weight", axes)[0]

    def depth(self, module: str) -> int:
        """The length of a list of modules."""
        inside = (key.removeprefix(f"{module}.") for key in self.tensors if key.startswith(module))
        return len({number for key in inside if (number := key.partition(".")[0]).isdecimal()})

    def linear(self, module: str) -> list[str]:
        """The layer for a linear module, if there is one of that name."""
        if f"{module}.weight" not in self:
            return []
        return [linear_entry(module, self.outputs(module, 2))]
