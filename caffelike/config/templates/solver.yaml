# How net.yaml is trained. `caffelike train --set NAME=VALUE` changes a setting for one run.
net: net.yaml
weights: <weights>
model_folder: .  # the trained model and its snapshots go beside this file
random_seed: 1

variables: {epochs: <epochs>}
epochs: $epochs
type: AdamW
base_lr: <rate>
momentum: 0.9
weight_decay: <decay>
lr_policy: cosine
warmup_epochs: $(epochs / 20)

display: <display>
average_loss: <display>
test_interval_epochs: <test_every>
test_initialization: false
snapshot_best: true  # the model gets the weights that did best by `monitor`
monitor: <monitor>
snapshot_epochs: <snapshot_every>  # for `--resume`
snapshot_keep: 1
