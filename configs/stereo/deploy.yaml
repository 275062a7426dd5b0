# The stereo-matching net of Luo, Schwing and Urtasun (2016), for inference. Its two towers are
# alike in weights and statistics, so the two images go through one tower as a batch.
name: stereo
import: tower.yaml
layer:
  - {name: images, type: Input, top: [left, right], input_param: {shape: {dim: [1, 1, 96, 128]}}}
  - {name: pair, type: Concat, bottom: [left, right], concat_param: {axis: 0}}
  - {name: pad, type: Pad, top: padded, pad_param: {mode: REFLECT, pad: 9}}
  - {use: tower}
  - {name: features, type: Slice, top: [left_features, right_features], slice_param: {axis: 0}}
