# ResNet-50, with the names of torchvision and timm. `--set depths=3,4,23,3` makes ResNet-101.
name: resnet50
import: resnet
variables: {batch: 1, size: 224, classes: 1000, width: 64, depths: [3, 4, 6, 3]}
layer:
  - {name: data, type: Input, input_param: {shape: {dim: [$batch, 3, $size, $size]}}}
  - {use: resnet_stem, with: {width: $width}}
  - repeat: $depths
    name: layer$(i + 1)
    use: bottleneck_stage
    with: {width: $(4 * width * 2**i), depth: $item, stride: $(2 if i > 0 else 1)}
  - {name: global_pool, type: Pooling, pooling_param: {pool: AVE, global_pooling: true}}
  - name: fc
    type: InnerProduct
    inner_product_param: {num_output: $classes, weight_filler: {type: xavier}}
