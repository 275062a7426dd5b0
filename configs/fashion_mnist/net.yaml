# Six convolutions with batch normalization, on Fashion-MNIST where Debian's package puts it.
name: FashionNet
variables: {batch: 100, widths: [32, 32, 64, 64, 128, 128], folder: /usr/share/datasets/fashion-mnist}
layer:
  - name: train_data
    type: ArrayData
    top: [data, label]
    include: {phase: TRAIN}
    transform_param: {mean_value: 73, scale: 0.0111, mirror: true, crop_size: 28, crop_pad: 1}
    array_data_param:
      source: [$folder/train-images-idx3-ubyte.gz, $folder/train-labels-idx1-ubyte.gz]
      batch_size: $batch
      shuffle: true
  - name: test_data
    type: ArrayData
    top: [data, label]
    include: {phase: TEST}
    transform_param: {mean_value: 73, scale: 0.0111}
    array_data_param:
      source: [$folder/t10k-images-idx3-ubyte.gz, $folder/t10k-labels-idx1-ubyte.gz]
      batch_size: 100

  - repeat: $(range(1, len(widths) + 1))
    item: n
    name: ""
    layer:
      - name: conv$n
        type: Convolution
        convolution_param:
          {num_output: "$(widths[i])", kernel_size: 3, pad: 1, bias_term: false, weight_filler: {type: msra}}
      - {name: norm$n, type: BatchNorm, top: $previous, batch_norm_param: {moving_average_fraction: 0.98}}
      - {name: scale$n, type: Scale, top: $previous, scale_param: {bias_term: true}}
      - {name: relu$n, type: ReLU, top: $previous}
      - name: pool$n
        if: $(n in [2, 4])
        type: Pooling
        pooling_param: {kernel_size: 2, stride: 2}

  - {name: mean, type: Pooling, pooling_param: {pool: AVE, global_pooling: true}}
  - {name: scores, type: InnerProduct, inner_product_param: {num_output: 10, weight_filler: {type: xavier}}}
  - {name: accuracy, type: Accuracy, bottom: [scores, label], include: {phase: TEST}}
  - {name: loss, type: SoftmaxWithLoss, bottom: [scores, label]}
