# LeNet on all of Fashion-MNIST, where Debian's dataset-fashion-mnist puts it. The `scale` is 1/256.
name: LeNet
layer:
  - name: train_data
    type: ArrayData
    top: [data, label]
    include: {phase: TRAIN}
    transform_param: {scale: 0.00390625}
    array_data_param:
      source:
        - /usr/share/datasets/fashion-mnist/train-images-idx3-ubyte.gz
        - /usr/share/datasets/fashion-mnist/train-labels-idx1-ubyte.gz
      batch_size: 64
      shuffle: true
  - name: test_data
    type: ArrayData
    top: [data, label]
    include: {phase: TEST}
    transform_param: {scale: 0.00390625}
    array_data_param:
      source:
        - /usr/share/datasets/fashion-mnist/t10k-images-idx3-ubyte.gz
        - /usr/share/datasets/fashion-mnist/t10k-labels-idx1-ubyte.gz
      batch_size: 100

  - name: conv1
    type: Convolution
    bottom: data
    top: conv1
    convolution_param: {num_output: 20, kernel_size: 5, weight_filler: {type: xavier}}
  - name: pool1
    type: Pooling
    bottom: conv1
    top: pool1
    pooling_param: {pool: MAX, kernel_size: 2, stride: 2}
  - name: conv2
    type: Convolution
    bottom: pool1
    top: conv2
    convolution_param: {num_output: 50, kernel_size: 5, weight_filler: {type: xavier}}
  - name: pool2
    type: Pooling
    bottom: conv2
    top: pool2
    pooling_param: {pool: MAX, kernel_size: 2, stride: 2}
  - name: hidden
    type: InnerProduct
    bottom: pool2
    top: hidden
    inner_product_param: {num_output: 500, weight_filler: {type: xavier}}
  - name: relu
    type: ReLU
    bottom: hidden
    top: hidden
  - name: scores
    type: InnerProduct
    bottom: hidden
    top: scores
    inner_product_param: {num_output: 10, weight_filler: {type: xavier}}

  - name: accuracy
    type: Accuracy
    bottom: [scores, label]
    top: accuracy
    include: {phase: TEST}
  - name: loss
    type: SoftmaxWithLoss
    bottom: [scores, label]
    top: loss
