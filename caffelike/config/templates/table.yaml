# A net that learns <purpose>.
# It is yours to edit. `caffelike train --set NAME=VALUE` changes a variable for one run.
variables:
  data: <data>
  batch: <batch>
  classes: <classes>
  widths: <widths>  # of the hidden layers; [] leaves a linear model
  dropout: <dropout>
layer:
  # Numbers are scaled to mean 0 and deviation 1, and each category becomes an input of 1 or 0.
  - name: rows
    type: TableData
    top: [data, label]
    table_data_param:
      task: <task>
      source: $data
      target: <target>
      ignore: <ignore>
      decimal: <decimal>
      class_name: <class_names>
      validation_fraction: <fraction>  # held out for testing; or name a `test_source`
      skip_bad: <skip_bad>  # `new` has listed the rows that cannot be used
      batch_size: $batch

  - name: hidden
    repeat: $widths
    layer:
      - {name: fc, type: InnerProduct, inner_product_param: {num_output: $item, weight_filler: {type: xavier}}}
      - {name: act, type: ReLU}
      - {name: drop, if: $(dropout > 0), type: Dropout, dropout_param: {dropout_ratio: $dropout}}
  - name: <output>
    type: InnerProduct
    inner_product_param: {num_output: <outputs>, weight_filler: {type: gaussian, std: 0.01}}

  <scoring>
