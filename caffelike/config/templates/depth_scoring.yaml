- name: loss
  type: ScaleInvariantLoss
  bottom: [<output>, label, mask]
  scale_invariant_loss_param: {lambda: 0.5}  # 1 would leave the scale free, which the metrics mind
- {name: metrics, type: DepthMetrics, bottom: [<output>, label, mask], top: <metrics>, include: {phase: TEST}}
