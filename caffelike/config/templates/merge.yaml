block:
  - name: merge
    input: [coarse, fine]
    layer:
      - {name: up, type: Resize, bottom: [coarse, fine], resize_param: {mode: BILINEAR}}
      - {name: side, use: conv_norm_act, bottom: fine, with: {width: $decoder, kernel: 1}}
      - {name: sum, type: Eltwise, bottom: [up, side]}
      - {name: mix, use: conv_norm_act, with: {width: $decoder}}
