"""Running a trained net on new input: what `predict` and `export` share."""

from caffelike.deploy.building import build_model
from caffelike.deploy.derive import DeployConfig, derive

__all__ = ["DeployConfig", "build_model", "derive"]
