- {name: stem, use: conv_norm_act, with: {width: "$(widths[0])", stride: <stride>}}
- name: stage$(i + 1)
  repeat: $widths
  item: width
  layer:
    - {name: pool, if: $(i > 0), type: Pooling, pooling_param: {pool: MAX, kernel_size: 2, stride: 2}}
    - {name: widen, if: $(i > 0), use: conv_norm_act, with: {width: $width}}
    - {name: unit, repeat: $depth, use: <unit>, with: {width: $width}}
- {name: mean, type: Pooling, pooling_param: {pool: AVE, global_pooling: true}}
- {name: drop, type: Dropout, dropout_param: {dropout_ratio: 0.1}}
- {name: scores, type: InnerProduct, inner_product_param: {num_output: $classes, weight_filler: {type: xavier}}}
