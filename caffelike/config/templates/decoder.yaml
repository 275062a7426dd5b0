<pretrained>
# The new decoder goes from the coarsest map to the finest.
- {name: coarse, use: conv_norm_act, bottom: <coarsest>, with: {width: $decoder, kernel: 1}}
- {name: finer, repeat: <finer>, use: merge, bottom: [$previous, $item]}
- name: per_pixel
  type: Convolution
  param: [{}, {decay_mult: 0}]
  convolution_param:
    num_output: <outputs>
    kernel_size: 1
    weight_filler: {type: gaussian, std: 0.02}
    bias_filler: <bias>  # the logarithm of the typical depth
- {name: <output>, type: Resize, bottom: [per_pixel, data], resize_param: {mode: BILINEAR}}
