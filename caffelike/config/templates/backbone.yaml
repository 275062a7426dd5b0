# The pretrained layers of <source>. Their weights are found by these names.
- frozen: $freeze
  layer:
    <entries>
