<pretrained>
# The new head.
- name: <output>
  type: InnerProduct
  param: [{lr_mult: 5}, {lr_mult: 5, decay_mult: 0}]
  inner_product_param: {num_output: $classes, weight_filler: {type: gaussian, std: 0.01}}
