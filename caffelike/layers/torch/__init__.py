"""Layers that Caffe lacks, most of them from Torch7's `nn`."""
