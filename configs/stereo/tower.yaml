# Nine 3x3 convolutions with batch normalization. All towers of a net share every learned blob, and
# each keeps statistics of its own.
block:
  - name: tower
    arguments: {suffix: ""}
    layer:
      - repeat: $(range(1, 10))
        item: n
        name: ""
        layer:
          - name: conv$n$suffix
            type: Convolution
            param: [{name: conv$(n)_w}, {name: conv$(n)_b}]
            convolution_param: {num_output: 64, kernel_size: 3, weight_filler: {type: msra}}
          - name: bn$n$suffix
            type: BatchNorm
            top: $previous
            batch_norm_param: {eps: 0.001, moving_average_fraction: 0.9}
          - name: scale$n$suffix
            type: Scale
            top: $previous
            param: [{name: scale$(n)_w}, {name: scale$(n)_b}]
            scale_param: {bias_term: true}
          - {name: relu$n$suffix, if: $(n < 9), type: ReLU, top: $previous}
