# Snapshots go beside this file, unless you give a `snapshot_prefix`.
net: lenet.yaml
solver_mode: CPU
random_seed: 1

max_iter: 10000
base_lr: 0.03
lr_policy: cosine
warmup_iter: 50
momentum: 0.9
weight_decay: 0.0005

display: 500
average_loss: 50
test_interval: 1000
test_iter: 100  # batches of 100: all 10000 test images
test_initialization: false
