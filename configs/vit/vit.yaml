# A vision transformer, with timm's names. ViT-Base as it stands; DINOv2-Small is
# `--set width=384 --set heads=6 --set patch=14 --set layer_scale=1`.
name: vit
import: transformer
variables: {batch: 1, size: 224, classes: 1000, patch: 16, width: 768, depth: 12, heads: 12, layer_scale: null}
layer:
  - {name: data, type: Input, input_param: {shape: {dim: [$batch, 3, $size, $size]}}}
  - {use: patch_embedding, with: {width: $width, patch: $patch}}
  - name: blocks
    use: transformer
    with: {depth: $depth, width: $width, heads: $heads, eps: 1.0e-6, layer_scale: $layer_scale}
  - {name: norm, type: LayerNorm, layer_norm_param: {eps: 1.0e-6}}
  - {name: pool, use: first_token}
  - {name: head, use: linear, with: {width: $classes}}
