<stages>
# From the coarsest map to the finest. The priors' sizes are those of the data's boxes, in pixels.
<levels>
- {name: offsets, type: Concat, bottom: <offsets>}
- {name: scores, type: Concat, bottom: <scores>}
- {name: priors, type: Concat, bottom: <priors>, concat_param: {axis: 2}}
