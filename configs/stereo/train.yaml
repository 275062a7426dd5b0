# The stereo-matching net of Luo, Schwing and Urtasun (2016), for training. It finds a 19x19 patch
# of the left image among the D positions of a 19x(18 + D) strip of the right one.
name: stereo
import: tower.yaml
variables: {batch: 32}
layer:
  - {name: patches, type: ArrayData, top: [left, right, position],
     array_data_param: {source: stereo_patches.npz, batch_size: $batch, shuffle: true}}
  - {use: tower, bottom: left}
  - {use: tower, bottom: right, with: {suffix: _right}}

  # (N, 64, 1) against (N, 64, D) gives D scores.
  - {name: wanted, type: Flatten, bottom: conv9, flatten_param: {axis: 2}}
  - {name: offered, type: Flatten, bottom: conv9_right, flatten_param: {axis: 2}}
  - {name: match, type: MatMul, bottom: [wanted, offered], matmul_param: {transpose_a: true}}
  - {name: scores, type: Flatten}
  - {name: loss, type: SoftmaxWithLoss, bottom: [scores, position]}
  - {name: accuracy, type: Accuracy, bottom: [scores, position]}
