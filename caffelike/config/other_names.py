"""What other libraries call Caffe's layers."""

OTHER_NAMES = {
    "InnerProduct": "dense linear fc fullyconnected gemm ip",
    "Convolution": "conv conv1d conv2d conv3d",
    "Deconvolution": "deconv convtranspose convtranspose2d conv2dtranspose",
    "Pooling": "pool maxpool maxpool2d maxpooling avgpool avgpool2d averagepooling",
    "BatchNorm": "batchnormalization batchnorm2d",
    "SoftmaxWithLoss": "softmaxloss crossentropy crossentropyloss",
    "EuclideanLoss": "mse mseloss l2loss",
    "ReLU": "leakyrelu",
    "Eltwise": "add sum mul multiply",
    "Embed": "embedding",
    "Data": "lmdb leveldb",
}
