# The stereo-matching net of Luo, Schwing and Urtasun (2016), for inference. Its two towers are
# alike in weights and statistics, so the two images go through one tower as a batch.
name: stereo
layer:
  - {name: images, type: Input, top: [left, right], input_param: {shape: {dim: [1, 1, 96, 128]}}}
  - {name: pair, type: Concat, bottom: [left, right], top: pair, concat_param: {axis: 0}}
  - {name: pad, type: Pad, bottom: pair, top: padded, pad_param: {mode: REFLECT, pad: 9}}

  - {name: conv1, type: Convolution, bottom: padded, top: conv1,
     convolution_param: &conv {num_output: 64, kernel_size: 3, weight_filler: {type: msra}}}
  - {name: bn1, type: BatchNorm, bottom: conv1, top: conv1,
     batch_norm_param: &norm {eps: 0.001, moving_average_fraction: 0.9}}
  - {name: scale1, type: Scale, bottom: conv1, top: conv1, scale_param: &scale {bias_term: true}}
  - {name: relu1, type: ReLU, bottom: conv1, top: conv1}

  - {name: conv2, type: Convolution, bottom: conv1, top: conv2, convolution_param: *conv}
  - {name: bn2, type: BatchNorm, bottom: conv2, top: conv2, batch_norm_param: *norm}
  - {name: scale2, type: Scale, bottom: conv2, top: conv2, scale_param: *scale}
  - {name: relu2, type: ReLU, bottom: conv2, top: conv2}

  - {name: conv3, type: Convolution, bottom: conv2, top: conv3, convolution_param: *conv}
  - {name: bn3, type: BatchNorm, bottom: conv3, top: conv3, batch_norm_param: *norm}
  - {name: scale3, type: Scale, bottom: conv3, top: conv3, scale_param: *scale}
  - {name: relu3, type: ReLU, bottom: conv3, top: conv3}

  - {name: conv4, type: Convolution, bottom: conv3, top: conv4, convolution_param: *conv}
  - {name: bn4, type: BatchNorm, bottom: conv4, top: conv4, batch_norm_param: *norm}
  - {name: scale4, type: Scale, bottom: conv4, top: conv4, scale_param: *scale}
  - {name: relu4, type: ReLU, bottom: conv4, top: conv4}

  - {name: conv5, type: Convolution, bottom: conv4, top: conv5, convolution_param: *conv}
  - {name: bn5, type: BatchNorm, bottom: conv5, top: conv5, batch_norm_param: *norm}
  - {name: scale5, type: Scale, bottom: conv5, top: conv5, scale_param: *scale}
  - {name: relu5, type: ReLU, bottom: conv5, top: conv5}

  - {name: conv6, type: Convolution, bottom: conv5, top: conv6, convolution_param: *conv}
  - {name: bn6, type: BatchNorm, bottom: conv6, top: conv6, batch_norm_param: *norm}
  - {name: scale6, type: Scale, bottom: conv6, top: conv6, scale_param: *scale}
  - {name: relu6, type: ReLU, bottom: conv6, top: conv6}

  - {name: conv7, type: Convolution, bottom: conv6, top: conv7, convolution_param: *conv}
  - {name: bn7, type: BatchNorm, bottom: conv7, top: conv7, batch_norm_param: *norm}
  - {name: scale7, type: Scale, bottom: conv7, top: conv7, scale_param: *scale}
  - {name: relu7, type: ReLU, bottom: conv7, top: conv7}

  - {name: conv8, type: Convolution, bottom: conv7, top: conv8, convolution_param: *conv}
  - {name: bn8, type: BatchNorm, bottom: conv8, top: conv8, batch_norm_param: *norm}
  - {name: scale8, type: Scale, bottom: conv8, top: conv8, scale_param: *scale}
  - {name: relu8, type: ReLU, bottom: conv8, top: conv8}

  - {name: conv9, type: Convolution, bottom: conv8, top: conv9, convolution_param: *conv}
  - {name: bn9, type: BatchNorm, bottom: conv9, top: conv9, batch_norm_param: *norm}
  - {name: scale9, type: Scale, bottom: conv9, top: conv9, scale_param: *scale}

  - {name: features, type: Slice, bottom: conv9, top: [left_features, right_features],
     slice_param: {axis: 0}}
