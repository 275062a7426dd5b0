"""Pretrained models of timm and transformers, from the Hugging Face hub or from a folder."""

from caffelike.interop.hub.backbone import Backbone, FeatureMap
from caffelike.interop.hub.families import read_backbone, read_pretrained
from caffelike.interop.hub.repository import is_repository

__all__ = ["Backbone", "FeatureMap", "is_repository", "read_backbone", "read_pretrained"]
