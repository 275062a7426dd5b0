{name: mean_of_features, type: Pooling, pooling_param: {pool: AVE, global_pooling: true}}
