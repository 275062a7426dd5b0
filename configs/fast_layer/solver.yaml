# caffelike train --solver configs/fast_layer/solver.yaml
net: net.yaml
type: Adam
base_lr: 0.01
momentum: 0.9
lr_policy: poly
power: 1
max_iter: 500
display: 100
average_loss: 10
random_seed: 1
snapshot_prefix: fast_layer
solver_mode: CPU
