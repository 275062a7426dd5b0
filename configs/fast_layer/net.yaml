# Depth from haze, with an activation and a loss from depth_layers.py.
name: fast_layer
layer:
  - name: scenes
    type: Python
    top: [picture, depth]
    include: {phase: TRAIN}
    python_param: {module: hazy_scenes, layer: HazyScenes}
  - name: input  # for predict and export
    type: Input
    top: picture
    include: {phase: TEST}
    input_param: {shape: {dim: [1, 3, 24, 32]}}

  - name: conv1
    type: Convolution
    bottom: picture
    top: features
    convolution_param: {num_output: 16, kernel_size: 3, pad: 1, weight_filler: {type: msra}}
  - name: hinge
    type: Python
    bottom: features
    top: features
    python_param: {module: depth_layers, layer: Hinge, settings: {leak: 0.1}}
  - name: conv2
    type: Convolution
    bottom: features
    top: log_depth
    convolution_param: {num_output: 1, kernel_size: 1, weight_filler: {type: xavier}}

  - name: loss
    type: Python
    bottom: [log_depth, depth]
    top: loss
    include: {phase: TRAIN}
    python_param:
      module: depth_layers
      layer: DepthGradientLoss
      settings: {steps: [1, 4]}
