# A small transformer that learns to guess the next letter. Run make_data.py first.
import: transformer
variables: {batch: 16, width: 64, depth: 2, heads: 4, steps: 1500, letters: 128}

type: AdamW
base_lr: 0.003
momentum: 0.9
weight_decay: 0.01
lr_policy: cosine
warmup_iter: $(steps // 20)
max_iter: $steps
random_seed: 1
display: $(max(steps // 15, 1))
test_interval_epochs: 0.5
snapshot_prefix: text

net_param:
  name: text
  layer:
    - repeat: [train, test]
      name: $item
      type: ArrayData
      top: [text, next]
      include: {phase: $item}
      array_data_param: {source: text_$item.npz, batch_size: $batch, shuffle: true}
    - {use: token_embedding, with: {vocabulary: $letters, width: $width}}
    - {name: blocks, use: transformer, with: {depth: $depth, width: $width, heads: $heads, causal: true}}
    - {name: norm, type: LayerNorm}
    - {name: scores, use: linear, with: {width: $letters}}
    - {name: loss, type: SoftmaxWithLoss, bottom: [scores, next], softmax_param: {axis: 2}}
    - {name: accuracy, type: Accuracy, bottom: [scores, next], accuracy_param: {axis: 2}, include: {phase: TEST}}
