# Transformers (Vaswani et al., 2017), on sequences (batch, length, width).
block:
  # PyTorch's Linear: an InnerProduct on the last axis.
  - name: linear
    arguments: {width: required, bias: true, filler: {type: xavier}}
    layer:
      - name: ""
        type: InnerProduct
        inner_product_param: {num_output: $width, axis: -1, bias_term: $bias, weight_filler: $filler}

  # From indices (batch, length) to vectors, each with a learned one for its position.
  - name: token_embedding
    arguments: {vocabulary: required, width: required, names: [token_embed, pos_embed]}
    variables: {filler: {type: gaussian, std: 0.02}}
    layer:
      - name: $(names[0])
        type: Embed
        embed_param: {input_dim: $vocabulary, num_output: $width, bias_term: false, weight_filler: $filler}
      - {name: "$(names[1])", type: Bias, bias_param: {axis: 1, num_axes: 2, filler: $filler}}

  # From a picture to a vector for each patch, after a class token (Dosovitskiy et al., 2021).
  - name: patch_embedding
    arguments:
      width: required
      patch: 16
      class_token: true
      names: [patch_embed.proj, cls_token, pos_embed]
    variables:
      learned: {axis: 1, num_axes: 2, filler: {type: gaussian, std: 0.02}}
    layer:
      - name: $(names[0])
        type: Convolution
        convolution_param: {num_output: $width, kernel_size: $patch, stride: $patch, weight_filler: {type: xavier}}
      - {name: patch_rows, type: Flatten, flatten_param: {axis: 2}}
      - {name: patches, type: Permute, permute_param: {order: [0, 2, 1]}}
      - if: $class_token
        layer:
          # A vector of zeros for each picture, whatever the batch size.
          - {name: no_token, type: Reduction, reduction_param: {axes: 1, keep_dims: true, coeff: 0}}
          - {name: "$(names[1])", type: Bias, bias_param: $learned}
          - {name: tokens, type: Concat, bottom: [$previous, $input], concat_param: {axis: 1}}
      - {name: "$(names[2])", type: Bias, bias_param: $learned}

  # The first vector of each sequence: (batch, width).
  - name: first_token
    layer:
      - {name: split, type: Slice, top: [first, others], slice_param: {axis: 1, slice_point: 1}}
      - {type: Silence, bottom: others}
      - {type: Flatten, bottom: first}

  # `names` are those of one layer for queries, keys and values, or of three, and of the output's.
  - name: self_attention
    input: [x, $('mask' if masked else null)]
    arguments: {width: required, heads: required, causal: false, masked: false, bias: true, names: [qkv, proj]}
    variables: {fused: $(len(names) == 2)}
    layer:
      - repeat: $(names[:-1])
        name: ""
        layer:
          - {name: $item, use: linear, bottom: x, with: {width: $(3 * width if fused else width), bias: $bias}}
      - {name: "$(names[0]).split", if: $fused, type: Slice, top: [q, k, v], slice_param: {axis: 2}}
      - name: mix
        type: Attention
        bottom: ["$(['q', 'k', 'v'] if fused else names[:-1])", $('mask' if masked else null)]
        attention_param: {num_heads: $heads, causal: $causal}
      - {name: "$(names[-1])", use: linear, with: {width: $width}}

  # Adds a branch to the input that it started from. `names` are the layer scale's and the sum's.
  - name: transformer_sum
    input: [branch, shortcut]
    arguments: {names: required, dropout: 0, layer_scale: null, drop_path: 0}
    layer:
      - {name: "$(names[1]).dropout", if: $(dropout > 0), type: Dropout, dropout_param: {dropout_ratio: $dropout}}
      - name: $(names[0])
        if: $(layer_scale != null)
        type: Scale
        scale_param: {axis: -1, filler: {value: $layer_scale}}
      - name: $(names[1]).drop_path
        if: $(drop_path > 0)
        type: StochasticDepth
        stochastic_depth_param: {drop_ratio: $drop_path}
      - {name: "$(names[1])", type: Eltwise, bottom: [$previous, shortcut]}

  # Attention and then a two-layer perceptron, each normalized before it and added to its input.
  - name: transformer_block
    input: [x, $('mask' if masked else null)]
    arguments:
      width: required
      heads: required
      hidden: $(4 * width)
      causal: false
      masked: false  # take Attention's mask as a second bottom
      activation: GELU
      eps: 1.0e-5
      qkv_bias: true
      layer_scale: null  # what a learned factor on each branch starts at
      dropout: 0
      drop_path: 0
      naming: timm  # or as Hugging Face's `vit` or `dinov2`
    variables:
      names: $(namings[naming])
      namings:
        timm:
          norms: [norm1, norm2]
          attention: [attn.qkv, attn.proj]
          mlp: [mlp.fc1, mlp.fc2]
          scales: [ls1, ls2]
        vit:
          norms: [layernorm_before, layernorm_after]
          attention: $separate
          mlp: [intermediate.dense, output.dense]
          scales: [layer_scale1, layer_scale2]
        dinov2:
          norms: [norm1, norm2]
          attention: $separate
          mlp: [mlp.fc1, mlp.fc2]
          scales: [layer_scale1, layer_scale2]
      separate: [attention.attention.query, attention.attention.key, attention.attention.value, attention.output.dense]
    layer:
      - {name: "$(names.norms[0])", type: LayerNorm, layer_norm_param: {eps: $eps}}
      - use: self_attention
        bottom: [$previous, $('mask' if masked else null)]
        with: {width: $width, heads: $heads, causal: $causal, masked: $masked, bias: $qkv_bias, names: $(names.attention)}
      - use: transformer_sum
        bottom: [$previous, x]
        with: {names: ["$(names.scales[0])", add1], dropout: $dropout, layer_scale: $layer_scale, drop_path: $drop_path}
      - {name: "$(names.norms[1])", type: LayerNorm, layer_norm_param: {eps: $eps}}
      - {name: "$(names.mlp[0])", use: linear, with: {width: $hidden}}
      - {name: act, type: $activation}
      - {name: "$(names.mlp[1])", use: linear, with: {width: $width}}
      - use: transformer_sum
        bottom: [$previous, add1]
        with: {names: ["$(names.scales[1])", add2], dropout: $dropout, layer_scale: $layer_scale, drop_path: $drop_path}

  # `depth` times `transformer_block`. The chance to drop a branch grows from 0 to `drop_path`.
  - name: transformer
    input: [x, $('mask' if masked else null)]
    arguments:
      depth: required
      width: required
      heads: required
      hidden: $(4 * width)
      causal: false
      masked: false
      activation: GELU
      eps: 1.0e-5
      qkv_bias: true
      layer_scale: null
      dropout: 0
      drop_path: 0
      naming: timm
    layer:
      - repeat: $depth
        use: transformer_block
        bottom: [x, $('mask' if masked else null)]
        with:
          width: $width
          heads: $heads
          hidden: $hidden
          causal: $causal
          masked: $masked
          activation: $activation
          eps: $eps
          qkv_bias: $qkv_bias
          layer_scale: $layer_scale
          dropout: $dropout
          drop_path: $(drop_path * i / max(depth - 1, 1))
          naming: $naming
