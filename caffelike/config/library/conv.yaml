# A convolution with what usually follows it.
block:
  # PyTorch's BatchNorm2d, which is two of Caffe's layers.
  - name: batch_norm
    arguments: {eps: 1.0e-5, momentum: 0.1, gain: 1, in_place: false}
    layer:
      - name: ""
        type: BatchNorm
        top: $(previous if in_place else null)
        batch_norm_param: {eps: $eps, moving_average_fraction: $(1 - momentum)}
      - name: scale
        type: Scale
        top: $previous
        scale_param: {bias_term: true, filler: {value: $gain}}

  # A convolution that keeps the size at stride 1, batch normalization and an activation.
  - name: conv_norm_act
    arguments:
      width: required
      kernel: 3
      stride: 1
      dilation: 1
      pad: $(dilation * (kernel - 1) // 2)
      group: 1
      norm: true
      bias: $(not norm)
      activation: ReLU  # a layer type, or null
      eps: 1.0e-5
      momentum: 0.1
      gain: 1  # what the normalization's scale starts at
      filler: {type: msra}
      names: [conv, bn, act]
    layer:
      - name: $(names[0])
        type: Convolution
        convolution_param:
          num_output: $width
          kernel_size: $kernel
          stride: $(stride if stride != 1 else null)
          pad: $(pad if pad != 0 else null)
          dilation: $(dilation if dilation != 1 else null)
          group: $(group if group != 1 else null)
          bias_term: $bias
          weight_filler: $filler
      - name: $(names[1])
        if: $norm
        use: batch_norm
        with: {eps: $eps, momentum: $momentum, gain: $gain, in_place: true}
      - name: $(names[2])
        if: $(activation != null)
        type: $activation
        top: $(previous if activation == 'ReLU' else null)

  # Weighs each of `width` channels by what a small net makes of their means.
  - name: squeeze_excite
    arguments:
      width: required
      hidden: $(max(width // 16, 1))
      activation: ReLU
      gate: Sigmoid
      names: [fc1, fc2]
    layer:
      - {name: mean, type: Pooling, pooling_param: {pool: AVE, global_pooling: true}}
      - use: conv_norm_act
        with: {width: $hidden, kernel: 1, norm: false, activation: $activation, names: ["$(names[0])", null, act]}
      - use: conv_norm_act
        with: {width: $width, kernel: 1, norm: false, activation: $gate, names: ["$(names[1])", null, gate]}
      - {name: weights, type: Flatten}
      - {name: weigh, type: Scale, bottom: [$input, weights], scale_param: {axis: 0}}
