# The block of MobileNetV2 (Sandler et al., 2018) and its heirs. Layers are named as in timm.
import: conv
block:
  # Widens `inputs` channels, convolves each by itself, and narrows them to `width`.
  - name: inverted_residual
    arguments:
      inputs: required
      width: required
      expansion: 6
      hidden: $(round(inputs * expansion))
      kernel: 3
      stride: 1
      activation: ReLU6
      squeeze: null  # the hidden width of a `squeeze_excite`
      squeeze_activation: $activation
      gate: Sigmoid
      eps: 1.0e-5
      shortcut: $(stride == 1 and inputs == width)
    variables: {widens: $(hidden != inputs)}
    layer:
      - if: $widens
        use: conv_norm_act
        with: {width: $hidden, kernel: 1, activation: $activation, eps: $eps, names: [conv_pw, bn1, act1]}
      - use: conv_norm_act
        with:
          width: $hidden
          kernel: $kernel
          stride: $stride
          group: $hidden
          activation: $activation
          eps: $eps
          names: $(['conv_dw', 'bn2', 'act2'] if widens else ['conv_dw', 'bn1', 'act1'])
      - name: se
        if: $(squeeze != null)
        use: squeeze_excite
        with:
          width: $hidden
          hidden: $squeeze
          activation: $squeeze_activation
          gate: $gate
          names: [conv_reduce, conv_expand]
      - use: conv_norm_act
        with:
          width: $width
          kernel: 1
          activation: null
          eps: $eps
          names: $(['conv_pwl', 'bn3'] if widens else ['conv_pw', 'bn2'])
      - {name: add, if: $shortcut, type: Eltwise, bottom: [$previous, $input]}

  # `depth` times `inverted_residual`, of which the first strides.
  - name: inverted_residual_stage
    arguments: {inputs: required, width: required, depth: required, expansion: 6, kernel: 3, stride: 1, activation: ReLU6}
    layer:
      - repeat: $depth
        use: inverted_residual
        with:
          inputs: $(inputs if i == 0 else width)
          width: $width
          expansion: $expansion
          kernel: $kernel
          stride: $(stride if i == 0 else 1)
          activation: $activation
