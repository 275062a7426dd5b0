# Ten epochs of 600 batches. Snapshots go beside this file, unless you give a `snapshot_prefix`.
net: net.yaml
random_seed: 1

type: Nesterov
max_iter: 6000
base_lr: 0.08
lr_policy: cosine
warmup_iter: 300
momentum: 0.9
weight_decay: 5e-4

display: 100
average_loss: 100
test_interval: 600
test_iter: 100  # all 10,000 test images
test_initialization: false
