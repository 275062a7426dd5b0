# The stereo-matching net of Luo, Schwing and Urtasun (2016), for training. It finds a 19x19 patch
# of the left image among the D positions of a 19x(18 + D) strip of the right one.
name: stereo
layer:
  - {name: patches, type: ArrayData, top: [left, right, position],
     array_data_param: {source: stereo_patches.npz, batch_size: 32, shuffle: true}}

  # The left tower.
  - {name: conv1, type: Convolution, bottom: left, top: conv1,
     param: [{name: conv1_w}, {name: conv1_b}],
     convolution_param: &conv {num_output: 64, kernel_size: 3, weight_filler: {type: msra}}}
  - {name: bn1, type: BatchNorm, bottom: conv1, top: conv1,
     batch_norm_param: &norm {eps: 0.001, moving_average_fraction: 0.9}}
  - {name: scale1, type: Scale, bottom: conv1, top: conv1,
     param: [{name: scale1_w}, {name: scale1_b}], scale_param: &scale {bias_term: true}}
  - {name: relu1, type: ReLU, bottom: conv1, top: conv1}

  - {name: conv2, type: Convolution, bottom: conv1, top: conv2,
     param: [{name: conv2_w}, {name: conv2_b}], convolution_param: *conv}
  - {name: bn2, type: BatchNorm, bottom: conv2, top: conv2, batch_norm_param: *norm}
  - {name: scale2, type: Scale, bottom: conv2, top: conv2,
     param: [{name: scale2_w}, {name: scale2_b}], scale_param: *scale}
  - {name: relu2, type: ReLU, bottom: conv2, top: conv2}

  - {name: conv3, type: Convolution, bottom: conv2, top: conv3,
     param: [{name: conv3_w}, {name: conv3_b}], convolution_param: *conv}
  - {name: bn3, type: BatchNorm, bottom: conv3, top: conv3, batch_norm_param: *norm}
  - {name: scale3, type: Scale, bottom: conv3, top: conv3,
     param: [{name: scale3_w}, {name: scale3_b}], scale_param: *scale}
  - {name: relu3, type: ReLU, bottom: conv3, top: conv3}

  - {name: conv4, type: Convolution, bottom: conv3, top: conv4,
     param: [{name: conv4_w}, {name: conv4_b}], convolution_param: *conv}
  - {name: bn4, type: BatchNorm, bottom: conv4, top: conv4, batch_norm_param: *norm}
  - {name: scale4, type: Scale, bottom: conv4, top: conv4,
     param: [{name: scale4_w}, {name: scale4_b}], scale_param: *scale}
  - {name: relu4, type: ReLU, bottom: conv4, top: conv4}

  - {name: conv5, type: Convolution, bottom: conv4, top: conv5,
     param: [{name: conv5_w}, {name: conv5_b}], convolution_param: *conv}
  - {name: bn5, type: BatchNorm, bottom: conv5, top: conv5, batch_norm_param: *norm}
  - {name: scale5, type: Scale, bottom: conv5, top: conv5,
     param: [{name: scale5_w}, {name: scale5_b}], scale_param: *scale}
  - {name: relu5, type: ReLU, bottom: conv5, top: conv5}

  - {name: conv6, type: Convolution, bottom: conv5, top: conv6,
     param: [{name: conv6_w}, {name: conv6_b}], convolution_param: *conv}
  - {name: bn6, type: BatchNorm, bottom: conv6, top: conv6, batch_norm_param: *norm}
  - {name: scale6, type: Scale, bottom: conv6, top: conv6,
     param: [{name: scale6_w}, {name: scale6_b}], scale_param: *scale}
  - {name: relu6, type: ReLU, bottom: conv6, top: conv6}

  - {name: conv7, type: Convolution, bottom: conv6, top: conv7,
     param: [{name: conv7_w}, {name: conv7_b}], convolution_param: *conv}
  - {name: bn7, type: BatchNorm, bottom: conv7, top: conv7, batch_norm_param: *norm}
  - {name: scale7, type: Scale, bottom: conv7, top: conv7,
     param: [{name: scale7_w}, {name: scale7_b}], scale_param: *scale}
  - {name: relu7, type: ReLU, bottom: conv7, top: conv7}

  - {name: conv8, type: Convolution, bottom: conv7, top: conv8,
     param: [{name: conv8_w}, {name: conv8_b}], convolution_param: *conv}
  - {name: bn8, type: BatchNorm, bottom: conv8, top: conv8, batch_norm_param: *norm}
  - {name: scale8, type: Scale, bottom: conv8, top: conv8,
     param: [{name: scale8_w}, {name: scale8_b}], scale_param: *scale}
  - {name: relu8, type: ReLU, bottom: conv8, top: conv8}

  - {name: conv9, type: Convolution, bottom: conv8, top: conv9,
     param: [{name: conv9_w}, {name: conv9_b}], convolution_param: *conv}
  - {name: bn9, type: BatchNorm, bottom: conv9, top: conv9, batch_norm_param: *norm}
  - {name: scale9, type: Scale, bottom: conv9, top: conv9,
     param: [{name: scale9_w}, {name: scale9_b}], scale_param: *scale}

  # The right tower shares every learned blob, and keeps statistics of its own.
  - {name: conv1_right, type: Convolution, bottom: right, top: conv1_right,
     param: [{name: conv1_w}, {name: conv1_b}], convolution_param: *conv}
  - {name: bn1_right, type: BatchNorm, bottom: conv1_right, top: conv1_right, batch_norm_param: *norm}
  - {name: scale1_right, type: Scale, bottom: conv1_right, top: conv1_right,
     param: [{name: scale1_w}, {name: scale1_b}], scale_param: *scale}
  - {name: relu1_right, type: ReLU, bottom: conv1_right, top: conv1_right}

  - {name: conv2_right, type: Convolution, bottom: conv1_right, top: conv2_right,
     param: [{name: conv2_w}, {name: conv2_b}], convolution_param: *conv}
  - {name: bn2_right, type: BatchNorm, bottom: conv2_right, top: conv2_right, batch_norm_param: *norm}
  - {name: scale2_right, type: Scale, bottom: conv2_right, top: conv2_right,
     param: [{name: scale2_w}, {name: scale2_b}], scale_param: *scale}
  - {name: relu2_right, type: ReLU, bottom: conv2_right, top: conv2_right}

  - {name: conv3_right, type: Convolution, bottom: conv2_right, top: conv3_right,
     param: [{name: conv3_w}, {name: conv3_b}], convolution_param: *conv}
  - {name: bn3_right, type: BatchNorm, bottom: conv3_right, top: conv3_right, batch_norm_param: *norm}
  - {name: scale3_right, type: Scale, bottom: conv3_right, top: conv3_right,
     param: [{name: scale3_w}, {name: scale3_b}], scale_param: *scale}
  - {name: relu3_right, type: ReLU, bottom: conv3_right, top: conv3_right}

  - {name: conv4_right, type: Convolution, bottom: conv3_right, top: conv4_right,
     param: [{name: conv4_w}, {name: conv4_b}], convolution_param: *conv}
  - {name: bn4_right, type: BatchNorm, bottom: conv4_right, top: conv4_right, batch_norm_param: *norm}
  - {name: scale4_right, type: Scale, bottom: conv4_right, top: conv4_right,
     param: [{name: scale4_w}, {name: scale4_b}], scale_param: *scale}
  - {name: relu4_right, type: ReLU, bottom: conv4_right, top: conv4_right}

  - {name: conv5_right, type: Convolution, bottom: conv4_right, top: conv5_right,
     param: [{name: conv5_w}, {name: conv5_b}], convolution_param: *conv}
  - {name: bn5_right, type: BatchNorm, bottom: conv5_right, top: conv5_right, batch_norm_param: *norm}
  - {name: scale5_right, type: Scale, bottom: conv5_right, top: conv5_right,
     param: [{name: scale5_w}, {name: scale5_b}], scale_param: *scale}
  - {name: relu5_right, type: ReLU, bottom: conv5_right, top: conv5_right}

  - {name: conv6_right, type: Convolution, bottom: conv5_right, top: conv6_right,
     param: [{name: conv6_w}, {name: conv6_b}], convolution_param: *conv}
  - {name: bn6_right, type: BatchNorm, bottom: conv6_right, top: conv6_right, batch_norm_param: *norm}
  - {name: scale6_right, type: Scale, bottom: conv6_right, top: conv6_right,
     param: [{name: scale6_w}, {name: scale6_b}], scale_param: *scale}
  - {name: relu6_right, type: ReLU, bottom: conv6_right, top: conv6_right}

  - {name: conv7_right, type: Convolution, bottom: conv6_right, top: conv7_right,
     param: [{name: conv7_w}, {name: conv7_b}], convolution_param: *conv}
  - {name: bn7_right, type: BatchNorm, bottom: conv7_right, top: conv7_right, batch_norm_param: *norm}
  - {name: scale7_right, type: Scale, bottom: conv7_right, top: conv7_right,
     param: [{name: scale7_w}, {name: scale7_b}], scale_param: *scale}
  - {name: relu7_right, type: ReLU, bottom: conv7_right, top: conv7_right}

  - {name: conv8_right, type: Convolution, bottom: conv7_right, top: conv8_right,
     param: [{name: conv8_w}, {name: conv8_b}], convolution_param: *conv}
  - {name: bn8_right, type: BatchNorm, bottom: conv8_right, top: conv8_right, batch_norm_param: *norm}
  - {name: scale8_right, type: Scale, bottom: conv8_right, top: conv8_right,
     param: [{name: scale8_w}, {name: scale8_b}], scale_param: *scale}
  - {name: relu8_right, type: ReLU, bottom: conv8_right, top: conv8_right}

  - {name: conv9_right, type: Convolution, bottom: conv8_right, top: conv9_right,
     param: [{name: conv9_w}, {name: conv9_b}], convolution_param: *conv}
  - {name: bn9_right, type: BatchNorm, bottom: conv9_right, top: conv9_right, batch_norm_param: *norm}
  - {name: scale9_right, type: Scale, bottom: conv9_right, top: conv9_right,
     param: [{name: scale9_w}, {name: scale9_b}], scale_param: *scale}

  # (N, 64, 1) against (N, 64, D) gives D scores.
  - {name: wanted, type: Flatten, bottom: conv9, top: wanted, flatten_param: {axis: 2}}
  - {name: offered, type: Flatten, bottom: conv9_right, top: offered, flatten_param: {axis: 2}}
  - {name: match, type: MatMul, bottom: [wanted, offered], top: match,
     matmul_param: {transpose_a: true}}
  - {name: scores, type: Flatten, bottom: match, top: scores}
  - {name: loss, type: SoftmaxWithLoss, bottom: [scores, position], top: loss}
  - {name: accuracy, type: Accuracy, bottom: [scores, position], top: accuracy}
