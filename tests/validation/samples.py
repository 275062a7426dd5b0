"""A sound net and solver, which the tests spoil in one place at a time."""

NET = """\
name: "shapes"
layer {
  name: "feed"
  type: "DummyData"
  top: "image"
  top: "kind"
  dummy_data_param {
    shape { dim: 5 dim: 2 dim: 12 dim: 12 }
    shape { dim: 5 }
  }
}
layer {
  name: "edges"
  type: "Convolution"
  bottom: "image"
  top: "edges"
  convolution_param {
    num_output: 6
    kernel_size: 3
    weight_filler {
      type: "msra"
    }
  }
}
layer {
  name: "gate"
  type: "ReLU"
  bottom: "edges"
  top: "edges"
}
layer {
  name: "shrink"
  type: "Pooling"
  bottom: "edges"
  top: "small"
  pooling_param { pool: MAX kernel_size: 2 stride: 2 }
}
layer {
  name: "vote"
  type: "InnerProduct"
  bottom: "small"
  top: "votes"
  inner_product_param {
    num_output: 3
    weight_filler { type: "xavier" }
  }
}
layer {
  name: "cost"
  type: "SoftmaxWithLoss"
  bottom: "votes"
  bottom: "kind"
  top: "cost"
}
"""

YAML_NET = """\
name: shapes
layer:
  - name: feed
    type: DummyData
    top: [image, kind]
    dummy_data_param: {shape: [{dim: [5, 2, 12, 12]}, {dim: 5}]}
  - name: edges
    type: Convolution
    bottom: image
    top: edges
    convolution_param:
      num_output: 6
      kernel_size: 3
      weight_filler: {type: msra}
  - name: gate
    type: ReLU
    bottom: edges
    top: edges
  - name: shrink
    type: Pooling
    bottom: edges
    top: small
    pooling_param: {pool: MAX, kernel_size: 2, stride: 2}
  - name: vote
    type: InnerProduct
    bottom: small
    top: votes
    inner_product_param: {num_output: 3, weight_filler: {type: xavier}}
  - name: cost
    type: SoftmaxWithLoss
    bottom: [votes, kind]
    top: cost
"""

SOLVER = """\
net: "net.prototxt"
base_lr: 0.05
lr_policy: "step"
gamma: 0.5
stepsize: 200
max_iter: 600
snapshot_prefix: "run"
"""


def changed(text, old, new):
    assert old in text
    return text.replace(old, new, 1)


def layer(name, kind, bottoms, top, more=""):
    reads = " ".join(f'bottom: "{bottom}"' for bottom in bottoms.split())
    return f'layer {{ name: "{name}" type: "{kind}" {reads} top: "{top}" {more} }}\n'


def before(name, *layers, text=NET):
    """The net with layers put in before the one of that name."""
    start = f'layer {{\n  name: "{name}"'
    return changed(text, start, "".join(layers) + start)
