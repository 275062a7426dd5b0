# The stages of a U-Net (Ronneberger et al., 2015), with padding, so that sizes are kept.
import: conv
block:
  # Twice `conv_norm_act`.
  - name: double_conv
    arguments: {width: required, norm: true, activation: ReLU}
    layer:
      - repeat: [1, 2]
        name: ""
        use: conv_norm_act
        with: {width: $width, norm: $norm, activation: $activation, names: [conv$item, bn$item, act$item]}

  # Halves the size, rounding up.
  - name: unet_down
    arguments: {width: required, norm: true, activation: ReLU}
    layer:
      - {name: pool, type: Pooling, pooling_param: {pool: MAX, kernel_size: 2, stride: 2}}
      - {use: double_conv, with: {width: $width, norm: $norm, activation: $activation}}

  # Brings `coarse` to the size of `skip`, odd or even, and joins them.
  - name: unet_up
    input: [coarse, skip]
    arguments: {width: required, norm: true, activation: ReLU}
    layer:
      - name: up
        type: Deconvolution
        convolution_param: {num_output: $width, kernel_size: 2, stride: 2, weight_filler: {type: xavier}}
      - {name: crop, type: Crop, bottom: [up, skip]}
      - {name: join, type: Concat, bottom: [skip, crop]}
      - {use: double_conv, with: {width: $width, norm: $norm, activation: $activation}}

  # A stage for each of `widths` on the way down, and back up to the first.
  - name: unet
    arguments: {widths: [32, 64, 128, 256], norm: true, activation: ReLU}
    variables: {levels: $(len(widths))}
    layer:
      - repeat: $widths
        name: down$i
        use: $('unet_down' if i > 0 else 'double_conv')
        with: {width: $item, norm: $norm, activation: $activation}
      - repeat: $(range(levels - 2, -1, -1))
        item: level
        name: up$level
        use: unet_up
        bottom: [$previous, down$level]
        with: {width: "$(widths[level])", norm: $norm, activation: $activation}
