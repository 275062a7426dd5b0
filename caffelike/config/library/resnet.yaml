# Residual nets (He et al., 2016). Layers are named as in torchvision and timm.
import: conv
block:
  # From the picture to a quarter of its size. Use it without a name.
  - name: resnet_stem
    arguments:
      width: 64
      deep: []  # the widths of two 3x3 convolutions before a third, in place of the 7x7 one
    layer:
      - if: $(len(deep) == 0)
        use: conv_norm_act
        with: {width: $width, kernel: 7, stride: 2, names: [conv1, bn1, act1]}
      - repeat: $deep
        name: ""
        use: conv_norm_act
        with:
          width: $item
          stride: $(2 if i == 0 else 1)
          names: [conv1.$(3 * i), conv1.$(3 * i + 1), conv1.$(3 * i + 2)]
      - if: $(len(deep) > 0)
        use: conv_norm_act
        with: {width: $width, names: [conv1.$(3 * len(deep)), bn1, act1]}
      - name: maxpool
        type: Pooling
        pooling_param: {pool: MAX, kernel_size: 3, stride: 2, pad: 1, round_mode: FLOOR}

  # Adds a branch to the input that it started from, which is projected if the shapes differ.
  - name: resnet_sum
    input: [branch, shortcut]
    arguments: {width: required, stride: 1, project: false, average: false}
    variables: {first: $(1 if average else 0)}
    layer:
      - name: downsample
        if: $project
        bottom: shortcut
        layer:
          - name: 0
            if: $(average and stride > 1)
            type: Pooling
            pooling_param: {pool: AVE, kernel_size: 2, stride: $stride}
          - use: conv_norm_act
            with:
              width: $width
              kernel: 1
              stride: $(1 if average else stride)
              activation: null
              names: [$first, $(first + 1)]
      - {name: add, type: Eltwise, bottom: [branch, $(previous if project else 'shortcut')]}
      - {name: act, type: ReLU, top: $previous}

  # Two 3x3 convolutions, as in ResNet-18 and -34.
  - name: residual
    arguments:
      width: required
      stride: 1
      project: $(stride != 1)  # must be true if the input is not `width` wide
      average: false  # let the shortcut pool, and not stride
      squeeze: null  # the hidden width of a `squeeze_excite`
    layer:
      - {use: conv_norm_act, with: {width: $width, stride: $stride, names: [conv1, bn1, act1]}}
      - {use: conv_norm_act, with: {width: $width, activation: null, names: [conv2, bn2]}}
      - {name: se, if: $(squeeze != null), use: squeeze_excite, with: {width: $width, hidden: $squeeze}}
      - use: resnet_sum
        bottom: [$previous, $input]
        with: {width: $width, stride: $stride, project: $project, average: $average}

  # 1x1, 3x3 and 1x1 convolutions, as in ResNet-50, ResNeXt and the wide ResNets.
  - name: bottleneck
    arguments:
      width: required
      hidden: $(width // 4)
      group: 1
      stride: 1
      project: $(stride != 1)
      average: false
      squeeze: null
    layer:
      - {use: conv_norm_act, with: {width: $hidden, kernel: 1, names: [conv1, bn1, act1]}}
      - {use: conv_norm_act, with: {width: $hidden, stride: $stride, group: $group, names: [conv2, bn2, act2]}}
      - {use: conv_norm_act, with: {width: $width, kernel: 1, activation: null, names: [conv3, bn3]}}
      - {name: se, if: $(squeeze != null), use: squeeze_excite, with: {width: $width, hidden: $squeeze}}
      - use: resnet_sum
        bottom: [$previous, $input]
        with: {width: $width, stride: $stride, project: $project, average: $average}

  # `depth` times `residual`, of which only the first may stride and project.
  - name: residual_stage
    arguments: {width: required, depth: required, stride: 1, project: $(stride != 1), average: false, squeeze: null}
    layer:
      - repeat: $depth
        use: residual
        with:
          width: $width
          stride: $(stride if i == 0 else 1)
          project: $(project and i == 0)
          average: $average
          squeeze: $squeeze

  # `depth` times `bottleneck`, likewise.
  - name: bottleneck_stage
    arguments:
      width: required
      depth: required
      hidden: $(width // 4)
      group: 1
      stride: 1
      project: true
      average: false
      squeeze: null
    layer:
      - repeat: $depth
        use: bottleneck
        with:
          width: $width
          hidden: $hidden
          group: $group
          stride: $(stride if i == 0 else 1)
          project: $(project and i == 0)
          average: $average
          squeeze: $squeeze
