- name: loss
  type: SoftmaxWithLoss
  bottom: [<output>, label]
  loss_param:
    label_smoothing: <smoothing>
    ignore_label: <ignored>
    class_weight: <class_weights>  # rare classes count more
- {name: metrics, type: ClassMetrics, bottom: [<output>, label], top: <metrics>, include: {phase: TEST}}
