"""Layers from Caffe's forks, under the forks' own names. The core never imports them."""
