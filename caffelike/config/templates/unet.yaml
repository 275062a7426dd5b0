# A U-Net at half the size, where it costs a quarter, and a learnt way back to the whole size.
- {name: stem, use: conv_norm_act, with: {width: "$(widths[0])", stride: 2}}
- {name: unet, use: unet, with: {widths: $widths}}
- name: enlarge
  type: Deconvolution
  param: [{}, {decay_mult: 0}]
  convolution_param:
    num_output: <outputs>
    kernel_size: 4
    stride: 2
    pad: 1
    weight_filler: {type: gaussian, std: 0.02}
    bias_filler: <bias>  # the logarithm of the typical depth
- {name: <output>, type: Crop, bottom: [enlarge, data]}
