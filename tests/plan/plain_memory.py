"""Caffe's blobs and a few of its layers in NumPy, with no optimization and no caffelike.

NaN stands for a value that a script cannot count on.
"""

import math

import numpy as np


class Blob:
    """Two flat arrays that only ever grow, and that layers may share."""

    def __init__(self, shape=(), is_computed=False):
        self.stores, self.shape, self.is_computed = [np.zeros(1), np.zeros(1)], (), is_computed
        self.reshape(*shape)

    def reshape(self, *shape):
        before, count = math.prod(self.shape), math.prod(shape)
        if count > len(self.stores[0]):
            self.stores = [np.zeros(count), np.zeros(count)]
        elif self.is_computed:
            for store in self.stores:
                store[before:count] = np.nan  # what a smaller shape had cut off
        self.shape = shape

    data = property(lambda self: self.stores[0][: math.prod(self.shape)].reshape(self.shape))
    diff = property(lambda self: self.stores[1][: math.prod(self.shape)].reshape(self.shape))


class Layer:
    """`bottom` and `top` are lists of blobs, and `blobs` the parameters."""

    def __init__(self, bottom, top, blobs):
        self.bottom, self.top, self.blobs = bottom, top, blobs
        self.x, self.y = (bottom or top)[0], top[0]

    def reshape(self):
        for top in self.top:
            top.reshape(*self.x.shape)

    def forward(self):
        pass

    def backward(self):
        pass


class Convolution(Layer):
    """1x1, with a bias."""

    def reshape(self):
        self.y.reshape(self.x.shape[0], self.blobs[0].shape[0], *self.x.shape[2:])

    def forward(self):
        weight, bias = self.blobs[0].data[:, :, 0, 0], self.blobs[1].data
        self.y.data[...] = np.einsum("oi,nihw->nohw", weight, self.x.data) + bias[:, None, None]

    def backward(self):
        self.blobs[0].diff[:, :, 0, 0] += np.einsum("nohw,nihw->oi", self.y.diff, self.x.data)
        self.blobs[1].diff[...] += self.y.diff.sum((0, 2, 3))
        self.x.diff[...] = np.einsum("oi,nohw->nihw", self.blobs[0].data[:, :, 0, 0], self.y.diff)


class InnerProduct(Layer):
    def reshape(self):
        self.y.reshape(self.x.shape[0], self.blobs[0].shape[0])

    def forward(self):
        self.y.data[...] = self.x.data.reshape(self.x.shape[0], -1) @ self.blobs[0].data.T

    def backward(self):
        self.blobs[0].diff[...] += self.y.diff.T @ self.x.data.reshape(self.x.shape[0], -1)
        self.x.diff[...] = (self.y.diff @ self.blobs[0].data).reshape(self.x.shape)


class ReLU(Layer):
    def forward(self):
        x = self.x.data
        is_clear = (x == 0) | (abs(x) > 3e-7)  # else rounding may tip it
        self.slope = np.where(is_clear, x > 0, np.nan)
        self.y.data[...] = np.maximum(x, 0)

    def backward(self):
        self.x.diff[...] = self.y.diff * self.slope


class Power(Layer):
    def forward(self):
        self.y.data[...] = 0.25 - 0.5 * self.x.data

    def backward(self):
        self.x.diff[...] = -0.5 * self.y.diff


class Scale(Layer):
    def forward(self):
        self.input = self.x.data.copy()
        self.y.data[...] = self.input * self.blobs[0].data[:, None, None]

    def backward(self):
        self.blobs[0].diff[...] += (self.y.diff * self.input).sum((0, 2, 3))
        self.x.diff[...] = self.y.diff * self.blobs[0].data[:, None, None]


class Dropout(Layer):
    """In TEST."""

    def forward(self):
        self.y.data[...] = self.x.data

    def backward(self):
        self.x.diff[...] = self.y.diff


class Eltwise(Layer):
    def forward(self):
        self.y.data[...] = sum(blob.data for blob in self.bottom)

    def backward(self):
        for blob in self.bottom:
            blob.diff[...] = self.y.diff


class Reduction(Layer):
    def reshape(self):
        pass

    def forward(self):
        self.y.data[...] = self.x.data.sum()

    def backward(self):
        self.x.diff[...] = 1  # the loss weight


class Split(Layer):
    def reshape(self):
        super().reshape()
        for top in self.top:
            top.stores[0] = self.x.stores[0]

    def backward(self):
        self.x.diff[...] = sum(top.diff for top in self.top)


class View(Layer):
    def reshape(self):
        self.y.stores, self.y.shape = self.x.stores, self.shape_of(self.x.shape)


class Flatten(View):
    shape_of = staticmethod(lambda shape: (shape[0], math.prod(shape[1:])))


class Reshape(View):
    shape_of = staticmethod(lambda shape: (*shape[:2], 2, math.prod(shape[2:]) // 2))


class Concat(View):
    """Of one bottom, it is a view."""

    shape_of = staticmethod(lambda shape: shape)

    def reshape(self):
        if len(self.bottom) == 1:
            return super().reshape()
        batch, _, *space = self.x.shape
        self.y.reshape(batch, sum(blob.shape[1] for blob in self.bottom), *space)

    def forward(self):
        self.y.data[...] = np.concatenate([blob.data for blob in self.bottom], axis=1)

    def backward(self):
        edges = np.cumsum([blob.shape[1] for blob in self.bottom])[:-1]
        for blob, part in zip(
            self.bottom, np.split(self.y.diff.copy(), edges, axis=1), strict=True
        ):
            blob.diff[...] = part


class Input(Layer):
    pass


class Net:
    """Made of the `layers` of a `sequences.Recipe`."""

    def __init__(self, recipe):
        self.blobs, self.params, self.layers = {"x": Blob(recipe.shape)}, {}, []
        for layer in recipe.layers:
            for name in layer.tops:
                self.blobs.setdefault(name, Blob(is_computed=True))
            if layer.params:
                self.params[layer.name] = [Blob(shape) for shape in layer.params]
            wiring = ([self.blobs[name] for name in side] for side in (layer.bottoms, layer.tops))
            self.layers.append(globals()[layer.kind](*wiring, self.params.get(layer.name)))
        self.reshape()

    def reshape(self):
        for layer in self.layers:
            layer.reshape()

    def _forward(self, first, last):
        for layer in self.layers[first : last + 1]:
            layer.reshape()
            layer.forward()

    def _backward(self, last, first):
        for layer in reversed(self.layers[first : last + 1]):
            layer.backward()

    def clear_param_diffs(self):
        for blobs in self.params.values():
            for blob in blobs:
                blob.diff[...] = 0

    def share_with(self, other):
        for name, blobs in self.params.items():
            for ours, theirs in zip(blobs, other.params[name], strict=True):
                ours.stores[0] = theirs.stores[0]


class SGDSolver:
    def __init__(self, recipe, rate, momentum):
        self.net, self.rate, self.momentum, self.history = Net(recipe), rate, momentum, {}

    def step(self, _):
        net, last = self.net, len(self.net.layers) - 1
        net.clear_param_diffs()
        net._forward(0, last)
        net._backward(last, 0)
        for blob in (blob for blobs in net.params.values() for blob in blobs):
            self.history[blob] = self.rate * blob.diff + self.momentum * self.history.get(blob, 0)
            blob.diff[...] = self.history[blob]
            blob.data[...] -= blob.diff
