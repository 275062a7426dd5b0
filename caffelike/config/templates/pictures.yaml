# A net that learns <purpose>.
# It is yours to edit. `caffelike train --set NAME=VALUE` changes a variable for one run.
import: <imports>
variables:
  data: <data>
  batch: <batch>
  size: <size>  # height and width
  classes: <classes>
  freeze: <freeze>  # true leaves the pretrained layers as they are
  <variables>
<blocks>
layer:
  - name: pictures
    type: PictureData
    top: <tops>
    picture_data_param:
      task: <task>
      source: $data
      test_source: <test_source>
      validation_fraction: <fraction>  # held out for testing; or name a `test_source`
      skip_bad: <skip_bad>  # `new` has listed the files that cannot be used
      batch_size: $batch
      height: $(size[0])
      width: $(size[1])
      colors: <colors>
      class_name: <class_names>
      label_value: <label_values>  # each class's number in the label maps
      ignore_label: <ignore_label>  # pixels with this number do not count
      first_pixel: <first_pixel>  # as the XML files count; Pascal VOC starts at 1
      map_orientation: <orientation>  # the maps or boxes go with the pictures as EXIF tags turn them
      cache_mb: <cache_mb>  # enough to decode each file only once
    transform_param:
      mean_value: <mean>
      std_value: <std>
      # Random changes, in training only.
      mirror: <mirror>  # true if left and right can be exchanged
      crop_pad: <shift>  # shifts by up to this many pixels
      min_area: <min_area>  # cuts out at least this share of the picture
      min_zoom: <min_zoom>
      max_zoom: <max_zoom>
      max_stretch: <stretch>
      brightness: <jitter>
      contrast: <jitter>
      saturation: <saturation>

  <body>

  <scoring>
