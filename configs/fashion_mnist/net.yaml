# Six convolutions with batch normalization, on Fashion-MNIST where Debian's package puts it.
name: FashionNet
layer:
  - name: train_data
    type: ArrayData
    top: [data, label]
    include: {phase: TRAIN}
    transform_param: {mean_value: 73, scale: 0.0111, mirror: true, crop_size: 28, crop_pad: 1}
    array_data_param:
      source:
        - /usr/share/datasets/fashion-mnist/train-images-idx3-ubyte.gz
        - /usr/share/datasets/fashion-mnist/train-labels-idx1-ubyte.gz
      batch_size: 100
      shuffle: true
  - name: test_data
    type: ArrayData
    top: [data, label]
    include: {phase: TEST}
    transform_param: {mean_value: 73, scale: 0.0111}
    array_data_param:
      source:
        - /usr/share/datasets/fashion-mnist/t10k-images-idx3-ubyte.gz
        - /usr/share/datasets/fashion-mnist/t10k-labels-idx1-ubyte.gz
      batch_size: 100

  - name: conv1
    type: Convolution
    bottom: data
    top: conv1
    convolution_param: &conv
      {num_output: 32, kernel_size: 3, pad: 1, bias_term: false, weight_filler: {type: msra}}
  - &norm
    {name: norm1, type: BatchNorm, bottom: conv1, top: conv1, batch_norm_param: {moving_average_fraction: 0.98}}
  - &scale {name: scale1, type: Scale, bottom: conv1, top: conv1, scale_param: {bias_term: true}}
  - {name: relu1, type: ReLU, bottom: conv1, top: conv1}

  - {name: conv2, type: Convolution, bottom: conv1, top: conv2, convolution_param: {<<: *conv, num_output: 32}}
  - {<<: *norm, name: norm2, bottom: conv2, top: conv2}
  - {<<: *scale, name: scale2, bottom: conv2, top: conv2}
  - {name: relu2, type: ReLU, bottom: conv2, top: conv2}
  - {name: pool2, type: Pooling, bottom: conv2, top: pool2, pooling_param: {kernel_size: 2, stride: 2}}

  - {name: conv3, type: Convolution, bottom: pool2, top: conv3, convolution_param: {<<: *conv, num_output: 64}}
  - {<<: *norm, name: norm3, bottom: conv3, top: conv3}
  - {<<: *scale, name: scale3, bottom: conv3, top: conv3}
  - {name: relu3, type: ReLU, bottom: conv3, top: conv3}

  - {name: conv4, type: Convolution, bottom: conv3, top: conv4, convolution_param: {<<: *conv, num_output: 64}}
  - {<<: *norm, name: norm4, bottom: conv4, top: conv4}
  - {<<: *scale, name: scale4, bottom: conv4, top: conv4}
  - {name: relu4, type: ReLU, bottom: conv4, top: conv4}
  - {name: pool4, type: Pooling, bottom: conv4, top: pool4, pooling_param: {kernel_size: 2, stride: 2}}

  - {name: conv5, type: Convolution, bottom: pool4, top: conv5, convolution_param: {<<: *conv, num_output: 128}}
  - {<<: *norm, name: norm5, bottom: conv5, top: conv5}
  - {<<: *scale, name: scale5, bottom: conv5, top: conv5}
  - {name: relu5, type: ReLU, bottom: conv5, top: conv5}

  - {name: conv6, type: Convolution, bottom: conv5, top: conv6, convolution_param: {<<: *conv, num_output: 128}}
  - {<<: *norm, name: norm6, bottom: conv6, top: conv6}
  - {<<: *scale, name: scale6, bottom: conv6, top: conv6}
  - {name: relu6, type: ReLU, bottom: conv6, top: conv6}

  - {name: mean, type: Pooling, bottom: conv6, top: mean, pooling_param: {pool: AVE, global_pooling: true}}
  - name: scores
    type: InnerProduct
    bottom: mean
    top: scores
    inner_product_param: {num_output: 10, weight_filler: {type: xavier}}
  - {name: accuracy, type: Accuracy, bottom: [scores, label], top: accuracy, include: {phase: TEST}}
  - {name: loss, type: SoftmaxWithLoss, bottom: [scores, label], top: loss}
