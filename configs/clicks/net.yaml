# Logistic regression on a million hashed features. Run make_data.py first.
name: clicks
layer:
  - name: log
    type: ArrayData
    top: [keys, values, sizes, clicked]
    include: {phase: TRAIN}
    array_data_param: {source: clicks_train.npz, batch_size: 256, shuffle: true}
  - name: log
    type: ArrayData
    top: [keys, values, sizes, clicked]
    include: {phase: TEST}
    array_data_param: {source: clicks_test.npz, batch_size: 256}

  # IndexLinear takes the samples' entries end to end.
  - {name: all_keys, type: Flatten, bottom: keys, top: all_keys, flatten_param: {axis: 0}}
  - {name: all_values, type: Flatten, bottom: values, top: all_values, flatten_param: {axis: 0}}
  - name: scores
    type: IndexLinear
    bottom: [all_keys, all_values, sizes]
    top: scores
    index_linear_param:
      input_dim: 1000000
      num_output: 2
      weight_filler: {type: gaussian, std: 0.001}

  - {name: loss, type: SoftmaxWithLoss, bottom: [scores, clicked], top: loss}
  - {name: accuracy, type: Accuracy, bottom: [scores, clicked], top: accuracy, include: {phase: TEST}}
