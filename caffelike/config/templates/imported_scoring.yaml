# What goes before and after a classifier that was imported, and so has no data layer.
layer:
  - {name: pictures, type: PictureData, top: [input, true_class], picture_data_param: {batch_size: <batch>}}
  - {name: metrics, type: ClassMetrics, bottom: [output, true_class], top: accuracy}
