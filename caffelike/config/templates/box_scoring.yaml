- name: loss
  type: MultiBoxLoss
  bottom: [offsets, scores, priors, label]
  include: {phase: TRAIN}
  multibox_loss_param:
    num_classes: $classes
    code_type: CENTER_SIZE
    overlap_threshold: 0.45
    neg_overlap: 0.35  # priors between these two are left alone, so that near misses cost no effort
    neg_pos_ratio: 2
    loc_weight: 0.5
    use_difficult_gt: <learns_difficult>

- name: ""
  include: {phase: TEST}
  layer:
    - {name: by_prior, type: Reshape, bottom: scores, reshape_param: {shape: {dim: [0, -1, $classes]}}}
    - {name: shares, type: Softmax, softmax_param: {axis: 2}}
    - {name: flat_shares, type: Flatten}
    - name: detections
      type: DetectionOutput
      bottom: [offsets, flat_shares, priors]
      detection_output_param:
        num_classes: $classes
        code_type: CENTER_SIZE
        confidence_threshold: 0.01
        nms_param: {nms_threshold: 0.45, top_k: <candidates>}  # of each class
        keep_top_k: <most_found>
    - name: map
      type: DetectionEvaluate
      bottom: [detections, label]
      # The mean average precision of Pascal VOC since 2010.
      detection_evaluate_param:
        num_classes: $classes
        overlap_threshold: 0.5
        ap_version: MaxIntegral
        evaluate_difficult_gt: false
        difficult_is_crowd: <has_crowds>  # as in COCO, what is found within a crowd does not count
