# tools/generate_references.py writes this file, for editors.
from typing import Any

def __getattr__(name: str) -> Any: ...

def AbsVal(*bottoms: Any, **others: Any) -> Any:
    r"""The absolute value. Its gradient at 0 is 0.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Accuracy(*bottoms: Any, top_k: Any = ..., axis: Any = ..., ignore_label: Any = ..., **others: Any) -> Any:
    r"""The share of labels among the `top_k` scores. A second top holds it for each class.

    A tie counts against the label. Over a test, each batch weighs by the labels that it counted.

    Settings:
        top_k=1
        axis=1
        ignore_label

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def AnnotatedData(*bottoms: Any, source: Any = ..., batch_size: Any = ..., rand_skip: Any = ..., backend: Any = ..., scale: Any = ..., mean_file: Any = ..., crop_size: Any = ..., mirror: Any = ..., force_encoded_color: Any = ..., prefetch: Any = ..., shuffle: Any = ..., threads: Any = ..., parser_threads: Any = ..., cache: Any = ..., mean_value: Any = ..., force_color: Any = ..., force_gray: Any = ..., std_value: Any = ..., crop_pad: Any = ..., min_zoom: Any = ..., max_zoom: Any = ..., max_rotation: Any = ..., brightness: Any = ..., contrast: Any = ..., saturation: Any = ..., min_area: Any = ..., max_stretch: Any = ..., noise: Any = ..., mixup: Any = ..., use_gpu_transform: Any = ..., distort_param: Any = ..., expand_param: Any = ..., resize_param: Any = ..., crop_h: Any = ..., crop_w: Any = ..., emit_constraint: Any = ..., batch_sampler: Any = ..., label_map_file: Any = ..., anno_type: Any = ..., **others: Any) -> Any:
    r"""Pictures with their boxes, from a database that `convert_annoset` has made.

    The labels are (1, 1, boxes, 8), in rows of (picture, class, instance, left, top, right, bottom,
    difficult) with corners from 0 to 1, or one row of -1. Records without a type give their labels.

    Settings:
        source
        batch_size
        rand_skip=0
        backend=LEVELDB (LEVELDB, LMDB)
        scale=1
        mean_file
        crop_size=0
        mirror=False
        force_encoded_color=False
        prefetch=4
        shuffle=False
        threads
        parser_threads
        cache
        mean_value (one or a list)
        force_color=False
        force_gray=False
        std_value (one or a list)
        crop_pad=0
        min_zoom=1
        max_zoom=1
        max_rotation=0
        brightness=0
        contrast=0
        saturation=0
        min_area=1
        max_stretch=1
        noise=0
        mixup=0
        use_gpu_transform
        distort_param (a dict)
        expand_param (a dict)
        resize_param (a dict)
        crop_h=0
        crop_w=0
        emit_constraint (a dict)
        batch_sampler (a dict) (one or a list)
        label_map_file
        anno_type (BBOX)

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def ArgMax(*bottoms: Any, out_max_val: Any = ..., top_k: Any = ..., axis: Any = ..., **others: Any) -> Any:
    r"""The places of the `top_k` largest values. Of equal values the last comes first.

    Without `axis` it looks through each item and gives (N, 1, top_k), or with `out_max_val`
    (N, 2, top_k), the places and then the values; axes of size 1 follow, up to the bottom's number.
    With `axis`, that axis shrinks to `top_k` and holds the places, or else the values.

    Settings:
        out_max_val=False
        top_k=1
        axis

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def ArrayData(*bottoms: Any, source: Any = ..., key: Any = ..., batch_size: Any = ..., shuffle: Any = ..., scale: Any = ..., mirror: Any = ..., crop_size: Any = ..., mean_file: Any = ..., mean_value: Any = ..., force_color: Any = ..., force_gray: Any = ..., std_value: Any = ..., crop_pad: Any = ..., min_zoom: Any = ..., max_zoom: Any = ..., max_rotation: Any = ..., brightness: Any = ..., contrast: Any = ..., saturation: Any = ..., min_area: Any = ..., max_stretch: Any = ..., noise: Any = ..., mixup: Any = ..., use_gpu_transform: Any = ..., distort_param: Any = ..., expand_param: Any = ..., resize_param: Any = ..., crop_h: Any = ..., crop_w: Any = ..., emit_constraint: Any = ..., **others: Any) -> Any:
    r"""Rows of arrays in .npy, .npz or IDX files, gzipped or not: an array for each top.

    `transform_param` applies to the first top, which gains a channel axis if it is (N, H, W).

    Settings:
        source (one or a list)
        key (one or a list)
        batch_size
        shuffle=False
        scale=1
        mirror=False
        crop_size=0
        mean_file
        mean_value (one or a list)
        force_color=False
        force_gray=False
        std_value (one or a list)
        crop_pad=0
        min_zoom=1
        max_zoom=1
        max_rotation=0
        brightness=0
        contrast=0
        saturation=0
        min_area=1
        max_stretch=1
        noise=0
        mixup=0
        use_gpu_transform
        distort_param (a dict)
        expand_param (a dict)
        resize_param (a dict)
        crop_h=0
        crop_w=0
        emit_constraint (a dict)

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Attention(*bottoms: Any, num_heads: Any = ..., causal: Any = ..., scale: Any = ..., mask_mode: Any = ..., **others: Any) -> Any:
    r"""Gives each query a mean of the values, weighted by `softmax(scale * query . key)`.

    The bottoms are queries (N, T, D), keys (N, S, D), values (N, S, E) and optionally a mask; the
    top is (N, T, E). Each head takes an equal run of the last axis. It has no weights: put
    `InnerProduct` layers with `axis: 2` before and after it.

    The mask broadcasts against (N, heads, T, S) as in NumPy, so one that hides padding is
    (N, 1, 1, S). A query that may attend to no key gives zeros.

    Settings:
        num_heads=1
        causal=False
        scale
        mask_mode=KEEP (KEEP, ADD)

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Axpy(*bottoms: Any, **others: Any) -> Any:
    r"""`a * x + y`, where `a` has one value per item and channel.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def BatchNorm(*bottoms: Any, use_global_stats: Any = ..., moving_average_fraction: Any = ..., eps: Any = ..., scale_bias: Any = ..., scale_filler: Any = ..., bias_filler: Any = ..., engine: Any = ..., **others: Any) -> Any:
    r"""Gives each channel mean 0 and variance 1. A `Scale` layer adds the learned scale and bias.

    Its blobs are running sums of the mean and the variance, and the count to divide them by.
    With NVCaffe's `scale_bias` the first two are already divided, and a scale and a bias follow.

    Settings:
        use_global_stats
        moving_average_fraction=0.999
        eps=1e-05
        scale_bias=False
        scale_filler (a dict)
        bias_filler (a dict)
        engine=DEFAULT (DEFAULT, CAFFE, CUDNN)

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def BatchReindex(*bottoms: Any, **others: Any) -> Any:
    r"""The items of the first bottom that the second one names, in its order. They may repeat.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Bias(*bottoms: Any, axis: Any = ..., num_axes: Any = ..., filler: Any = ..., **others: Any) -> Any:
    r"""Adds a learned blob, or a second bottom, lined up from `axis` on.

    Settings:
        axis=1
        num_axes=1
        filler (a dict)

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def BN(*bottoms: Any, scale_filler: Any = ..., shift_filler: Any = ..., bn_mode: Any = ..., slope_filler: Any = ..., bias_filler: Any = ..., momentum: Any = ..., eps: Any = ..., frozen: Any = ..., engine: Any = ..., **others: Any) -> Any:
    r"""Batch normalization with a learned scale and shift.

    SegNet's has those two blobs. PSPNet's adds the moving mean and variance. When the batch's
    statistics are used, a second and third top can show its mean and variance.

    Settings:
        scale_filler (a dict)
        shift_filler (a dict)
        bn_mode=LEARN (LEARN, INFERENCE)
        slope_filler (a dict)
        bias_filler (a dict)
        momentum=0.9
        eps=1e-05
        frozen=False
        engine=DEFAULT (DEFAULT, CAFFE, CUDNN)

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def BNLL(*bottoms: Any, **others: Any) -> Any:
    r"""`log(1 + exp(x))`, also called softplus.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def BoxAnnotatorOHEM(*bottoms: Any, roi_per_img: Any = ..., ignore_label: Any = ..., **others: Any) -> Any:
    r"""Keeps the labels and weights of the `roi_per_img` regions of highest loss in each image.

    The bottoms are the regions, their losses, labels and weights. In the tops, labels and weights,
    the other regions get `ignore_label` and zeros. Of equal losses, the earlier region wins.

    Settings:
        roi_per_img
        ignore_label=-1

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def CenterLoss(*bottoms: Any, num_output: Any = ..., center_filler: Any = ..., axis: Any = ..., **others: Any) -> Any:
    r"""Half the squared distance from each item to its class's centre, averaged over the batch.

    A centre's diff is the sum of `centre - x` over its items, divided by one more than their
    number, whatever the loss weight. As in the fork, `loss_weight` is 0 by default.

    Settings:
        num_output
        center_filler (a dict)
        axis=1

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def ClassMetrics(*bottoms: Any, metric: Any = ..., axis: Any = ..., ignore_label: Any = ..., **others: Any) -> Any:
    r"""Scores and labels, of items or of pixels, give the [metrics](metrics.md) that the tops name.

    `accuracy`, `macro_precision`, `macro_recall`, `macro_f1` and `mean_iou` are single numbers.
    `precision`, `recall`, `f1` and `iou` have a value for each class, and `confusion` a row.

    Settings:
        metric (one or a list)
        axis=1
        ignore_label

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Clip(*bottoms: Any, min: Any = ..., max: Any = ..., **others: Any) -> Any:
    r"""Limits values to the range from `min` to `max`. Values at its ends get their gradient.

    Settings:
        min
        max

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Concat(*bottoms: Any, axis: Any = ..., concat_dim: Any = ..., **others: Any) -> Any:
    r"""Joins bottoms that agree on every axis but `axis`.

    Settings:
        axis=1
        concat_dim=1

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def ContrastiveLoss(*bottoms: Any, margin: Any = ..., legacy_version: Any = ..., **others: Any) -> Any:
    r"""Pulls similar pairs together and pushes the others `margin` apart.

    The third bottom holds 1 for a similar pair and 0 for another. At distance `d` they cost
    `d ** 2 / 2` and `max(margin - d, 0) ** 2 / 2`; with `legacy_version` the latter is
    `max(margin - d ** 2, 0) / 2`. The loss is the mean over the pairs.

    Settings:
        margin=1
        legacy_version=False

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Convolution(*bottoms: Any, num_output: Any = ..., bias_term: Any = ..., pad: Any = ..., kernel_size: Any = ..., stride: Any = ..., dilation: Any = ..., pad_h: Any = ..., pad_w: Any = ..., kernel_h: Any = ..., kernel_w: Any = ..., stride_h: Any = ..., stride_w: Any = ..., group: Any = ..., weight_filler: Any = ..., bias_filler: Any = ..., engine: Any = ..., axis: Any = ..., force_nd_im2col: Any = ..., output_padding: Any = ..., cudnn_convolution_algo_seeker: Any = ..., conv_algos_override: Any = ..., **others: Any) -> Any:
    r"""Grouped, dilated convolution. Weights are (out, in / group, *kernel); one top per bottom.

    Settings:
        num_output
        bias_term=True
        pad (one or a list)
        kernel_size (one or a list)
        stride (one or a list)
        dilation (one or a list)
        pad_h=0
        pad_w=0
        kernel_h
        kernel_w
        stride_h
        stride_w
        group=1
        weight_filler (a dict)
        bias_filler (a dict)
        engine=DEFAULT (DEFAULT, CAFFE, CUDNN)
        axis=1
        force_nd_im2col=False
        output_padding (one or a list)
        cudnn_convolution_algo_seeker (GET, FINDEX)
        conv_algos_override

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def ConvolutionDepthwise(*bottoms: Any, num_output: Any = ..., bias_term: Any = ..., pad: Any = ..., kernel_size: Any = ..., stride: Any = ..., dilation: Any = ..., pad_h: Any = ..., pad_w: Any = ..., kernel_h: Any = ..., kernel_w: Any = ..., stride_h: Any = ..., stride_w: Any = ..., group: Any = ..., weight_filler: Any = ..., bias_filler: Any = ..., engine: Any = ..., axis: Any = ..., force_nd_im2col: Any = ..., output_padding: Any = ..., cudnn_convolution_algo_seeker: Any = ..., conv_algos_override: Any = ..., **others: Any) -> Any:
    r"""Convolves each channel by itself. The bottom decides `num_output` and `group`.

    Settings:
        num_output
        bias_term=True
        pad (one or a list)
        kernel_size (one or a list)
        stride (one or a list)
        dilation (one or a list)
        pad_h=0
        pad_w=0
        kernel_h
        kernel_w
        stride_h
        stride_w
        group=1
        weight_filler (a dict)
        bias_filler (a dict)
        engine=DEFAULT (DEFAULT, CAFFE, CUDNN)
        axis=1
        force_nd_im2col=False
        output_padding (one or a list)
        cudnn_convolution_algo_seeker (GET, FINDEX)
        conv_algos_override

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def ConvolutionMap(*bottoms: Any, in_channel: Any = ..., out_channel: Any = ..., num_output: Any = ..., kernel_size: Any = ..., kernel_h: Any = ..., kernel_w: Any = ..., stride: Any = ..., stride_h: Any = ..., stride_w: Any = ..., bias_term: Any = ..., weight_filler: Any = ..., bias_filler: Any = ..., **others: Any) -> Any:
    r"""A convolution in which kernel `c` joins `in_channel[c]` to `out_channel[c]`, and no others.

    Weights are (connections, height, width).

    Settings:
        in_channel (one or a list)
        out_channel (one or a list)
        num_output
        kernel_size
        kernel_h
        kernel_w
        stride=1
        stride_h
        stride_w
        bias_term=True
        weight_filler (a dict)
        bias_filler (a dict)

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Crop(*bottoms: Any, axis: Any = ..., offset: Any = ..., align: Any = ..., **others: Any) -> Any:
    r"""Cuts the first bottom to the size of the second on all axes from `axis` on.

    Give one `offset` for all of these axes, or one for each, or let `align` work them out.

    Settings:
        axis=2
        offset (one or a list)
        align=False

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def CropCenter(*bottoms: Any, crop_size: Any = ..., **others: Any) -> Any:
    r"""Cuts `crop_size` cells from both ends of each axis.

    Settings:
        crop_size (one or a list)

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Data(*bottoms: Any, source: Any = ..., batch_size: Any = ..., rand_skip: Any = ..., backend: Any = ..., scale: Any = ..., mean_file: Any = ..., crop_size: Any = ..., mirror: Any = ..., force_encoded_color: Any = ..., prefetch: Any = ..., shuffle: Any = ..., threads: Any = ..., parser_threads: Any = ..., cache: Any = ..., mean_value: Any = ..., force_color: Any = ..., force_gray: Any = ..., std_value: Any = ..., crop_pad: Any = ..., min_zoom: Any = ..., max_zoom: Any = ..., max_rotation: Any = ..., brightness: Any = ..., contrast: Any = ..., saturation: Any = ..., min_area: Any = ..., max_stretch: Any = ..., noise: Any = ..., mixup: Any = ..., use_gpu_transform: Any = ..., distort_param: Any = ..., expand_param: Any = ..., resize_param: Any = ..., crop_h: Any = ..., crop_w: Any = ..., emit_constraint: Any = ..., **others: Any) -> Any:
    r"""Images and labels from the datums of an LMDB or LevelDB, in key order unless shuffled.

    Settings:
        source
        batch_size
        rand_skip=0
        backend=LEVELDB (LEVELDB, LMDB)
        scale=1
        mean_file
        crop_size=0
        mirror=False
        force_encoded_color=False
        prefetch=4
        shuffle=False
        threads
        parser_threads
        cache
        mean_value (one or a list)
        force_color=False
        force_gray=False
        std_value (one or a list)
        crop_pad=0
        min_zoom=1
        max_zoom=1
        max_rotation=0
        brightness=0
        contrast=0
        saturation=0
        min_area=1
        max_stretch=1
        noise=0
        mixup=0
        use_gpu_transform
        distort_param (a dict)
        expand_param (a dict)
        resize_param (a dict)
        crop_h=0
        crop_w=0
        emit_constraint (a dict)

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Deconvolution(*bottoms: Any, num_output: Any = ..., bias_term: Any = ..., pad: Any = ..., kernel_size: Any = ..., stride: Any = ..., dilation: Any = ..., pad_h: Any = ..., pad_w: Any = ..., kernel_h: Any = ..., kernel_w: Any = ..., stride_h: Any = ..., stride_w: Any = ..., group: Any = ..., weight_filler: Any = ..., bias_filler: Any = ..., engine: Any = ..., axis: Any = ..., force_nd_im2col: Any = ..., output_padding: Any = ..., cudnn_convolution_algo_seeker: Any = ..., conv_algos_override: Any = ..., **others: Any) -> Any:
    r"""The transpose of a convolution. Weights are (in, out / group, *kernel).

    Settings:
        num_output
        bias_term=True
        pad (one or a list)
        kernel_size (one or a list)
        stride (one or a list)
        dilation (one or a list)
        pad_h=0
        pad_w=0
        kernel_h
        kernel_w
        stride_h
        stride_w
        group=1
        weight_filler (a dict)
        bias_filler (a dict)
        engine=DEFAULT (DEFAULT, CAFFE, CUDNN)
        axis=1
        force_nd_im2col=False
        output_padding (one or a list)
        cudnn_convolution_algo_seeker (GET, FINDEX)
        conv_algos_override

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def DeconvolutionMap(*bottoms: Any, in_channel: Any = ..., out_channel: Any = ..., num_output: Any = ..., kernel_size: Any = ..., kernel_h: Any = ..., kernel_w: Any = ..., stride: Any = ..., stride_h: Any = ..., stride_w: Any = ..., bias_term: Any = ..., weight_filler: Any = ..., bias_filler: Any = ..., **others: Any) -> Any:
    r"""A deconvolution in which kernel `c` joins `in_channel[c]` to `out_channel[c]`.

    Settings:
        in_channel (one or a list)
        out_channel (one or a list)
        num_output
        kernel_size
        kernel_h
        kernel_w
        stride=1
        stride_h
        stride_w
        bias_term=True
        weight_filler (a dict)
        bias_filler (a dict)

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def DepthMetrics(*bottoms: Any, metric: Any = ..., axis: Any = ..., ignore_label: Any = ..., **others: Any) -> Any:
    r"""Predicted and true log depths give the [metrics](metrics.md) that the tops name.

    They are `abs_rel`, `rmse`, `silog`, `delta1`, `delta2` and `delta3`. A pixel counts where its
    true depth is finite and the optional third bottom, the mask, is not 0.

    Settings:
        metric (one or a list)
        axis=1
        ignore_label

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def DepthwiseConvolution(*bottoms: Any, num_output: Any = ..., bias_term: Any = ..., pad: Any = ..., kernel_size: Any = ..., stride: Any = ..., dilation: Any = ..., pad_h: Any = ..., pad_w: Any = ..., kernel_h: Any = ..., kernel_w: Any = ..., stride_h: Any = ..., stride_w: Any = ..., group: Any = ..., weight_filler: Any = ..., bias_filler: Any = ..., engine: Any = ..., axis: Any = ..., force_nd_im2col: Any = ..., output_padding: Any = ..., cudnn_convolution_algo_seeker: Any = ..., conv_algos_override: Any = ..., **others: Any) -> Any:
    r"""A Convolution whose `num_output` and `group` default to the bottom's channels.

    Settings:
        num_output
        bias_term=True
        pad (one or a list)
        kernel_size (one or a list)
        stride (one or a list)
        dilation (one or a list)
        pad_h=0
        pad_w=0
        kernel_h
        kernel_w
        stride_h
        stride_w
        group=1
        weight_filler (a dict)
        bias_filler (a dict)
        engine=DEFAULT (DEFAULT, CAFFE, CUDNN)
        axis=1
        force_nd_im2col=False
        output_padding (one or a list)
        cudnn_convolution_algo_seeker (GET, FINDEX)
        conv_algos_override

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def DetectionEvaluate(*bottoms: Any, num_classes: Any = ..., background_label_id: Any = ..., overlap_threshold: Any = ..., evaluate_difficult_gt: Any = ..., name_size_file: Any = ..., resize_param: Any = ..., ap_version: Any = ..., difficult_is_crowd: Any = ..., **others: Any) -> Any:
    r"""Holds the rows of `DetectionOutput` against the labels of `AnnotatedData`.

    The top is (1, 1, rows, 5): a row (-1, class, true boxes, -1, -1) for each class but the
    background, then (picture, class, score, true, false) for each detection. A solver, `test` and
    `evaluate` pool these rows, and report the [mean average precision](metrics.md#detection).

    Settings:
        num_classes
        background_label_id=0
        overlap_threshold=0.5
        evaluate_difficult_gt=True
        name_size_file
        resize_param (a dict)
        ap_version=Integral
        difficult_is_crowd=False

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def DetectionOutput(*bottoms: Any, num_classes: Any = ..., share_location: Any = ..., background_label_id: Any = ..., nms_param: Any = ..., save_output_param: Any = ..., code_type: Any = ..., keep_top_k: Any = ..., variance_encoded_in_target: Any = ..., confidence_threshold: Any = ..., visualize: Any = ..., visualize_threshold: Any = ..., save_file: Any = ..., clip: Any = ..., normalized_bbox: Any = ..., **others: Any) -> Any:
    r"""Turns offsets, class scores and priors into a list of boxes.

    The top is (1, 1, boxes, 7), with rows (image, class, score, left, top, right, bottom) in order
    of image, class and falling score. If nothing is found, each image gets a row that ends in -1s.
    A fourth bottom, the pictures that the fork draws on, is not used.

    Settings:
        num_classes
        share_location=True
        background_label_id=0
        nms_param (a dict)
        save_output_param (a dict)
        code_type=CORNER (CORNER, CENTER_SIZE, CORNER_SIZE)
        keep_top_k=-1
        variance_encoded_in_target=False
        confidence_threshold
        visualize=False
        visualize_threshold
        save_file
        clip=False
        normalized_bbox=True

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Dropout(*bottoms: Any, dropout_ratio: Any = ..., scale_train: Any = ..., sample_weights_test: Any = ..., **others: Any) -> Any:
    r"""In TRAIN, zeroes a share `dropout_ratio` of the values and scales up the rest.

    With `scale_train: false`, TEST scales down instead. With `sample_weights_test`, TEST drops too.

    Settings:
        dropout_ratio=0.5
        scale_train=True
        sample_weights_test=False

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def DSSIMLoss(*bottoms: Any, kernel_size: Any = ..., sigma: Any = ..., data_range: Any = ..., k1: Any = ..., k2: Any = ..., fit_scale: Any = ..., **others: Any) -> Any:
    r"""`(1 - SSIM) / 2` of two images, averaged over the batch, the channels and all whole windows.

    An optional third bottom, the mask, multiplies both images. Where it is 0, even a NaN does no
    harm.

    Settings:
        kernel_size=11
        sigma=1.5
        data_range=1
        k1=0.01
        k2=0.03
        fit_scale=False

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def DummyData(*bottoms: Any, data_filler: Any = ..., shape: Any = ..., num: Any = ..., channels: Any = ..., height: Any = ..., width: Any = ..., **others: Any) -> Any:
    r"""Tops from fillers. A random one draws on every pass; a constant one fills only once.

    Give one `shape` and one `data_filler` for all tops, or one for each.

    Settings:
        data_filler (a dict) (one or a list)
        shape (a dict) (one or a list)
        num (one or a list)
        channels (one or a list)
        height (one or a list)
        width (one or a list)

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Eltwise(*bottoms: Any, operation: Any = ..., coeff: Any = ..., stable_prod_grad: Any = ..., **others: Any) -> Any:
    r"""The sum (weighted by `coeff`), product or maximum of its bottoms, or the quotient of two.

    The bottoms broadcast as in NumPy: their shapes line up at the last axis, and a size of 1 is
    repeated. So (N, C, 1, 1) gates the channels of (N, C, H, W), but (N, C) does not.

    Settings:
        operation=SUM (PROD, SUM, MAX, DIV)
        coeff (one or a list)
        stable_prod_grad=True

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def EltwiseCompare(*bottoms: Any, relation: Any = ..., **others: Any) -> Any:
    r"""1 where the first bottom is in that `relation` to the second, else 0. Shapes broadcast.

    Settings:
        relation=EQUAL (EQUAL, NOT_EQUAL, LESS, LESS_OR_EQUAL)

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def ELU(*bottoms: Any, alpha: Any = ..., **others: Any) -> Any:
    r"""`x` where it is above 0, else `alpha * (exp(x) - 1)`.

    Settings:
        alpha=1

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Embed(*bottoms: Any, num_output: Any = ..., input_dim: Any = ..., bias_term: Any = ..., weight_filler: Any = ..., bias_filler: Any = ..., padding_index: Any = ..., scale_grad_by_freq: Any = ..., max_norm: Any = ..., norm_type: Any = ..., sparse_update: Any = ..., **others: Any) -> Any:
    r"""Replaces each index by that row of the weights (input_dim, num_output), plus the bias.

    Settings:
        num_output
        input_dim
        bias_term=True
        weight_filler (a dict)
        bias_filler (a dict)
        padding_index=-1
        scale_grad_by_freq=False
        max_norm=0
        norm_type=2
        sparse_update=False

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def EuclideanLoss(*bottoms: Any, **others: Any) -> Any:
    r"""Half the squared distance between two bottoms, averaged over the batch.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Exp(*bottoms: Any, base: Any = ..., scale: Any = ..., shift: Any = ..., **others: Any) -> Any:
    r"""`base ** (shift + scale * x)`. A `base` of -1 stands for e.

    Settings:
        base=-1
        scale=1
        shift=0

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Filter(*bottoms: Any, **others: Any) -> Any:
    r"""Keeps the items for which the last bottom is not 0. Each other bottom has a top.

    The tops' batch size changes from pass to pass, and may be 0.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def FitAxis(*bottoms: Any, axis: Any = ..., like_axis: Any = ..., method: Any = ..., **others: Any) -> Any:
    r"""Repeats or cuts the first bottom along `axis`, to the size of an axis of the second.

    It gives each item of a batch its class token, and a sequence as many positions as it is long.

    Settings:
        axis=0
        like_axis
        method=REPEAT (REPEAT, CUT)

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Flatten(*bottoms: Any, axis: Any = ..., end_axis: Any = ..., **others: Any) -> Any:
    r"""Merges the axes from `axis` to `end_axis` into one.

    Settings:
        axis=1
        end_axis=-1

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Flip(*bottoms: Any, flip_width: Any = ..., flip_height: Any = ..., **others: Any) -> Any:
    r"""Swaps left and right, top and bottom, or both.

    Settings:
        flip_width=True
        flip_height=False

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def GELU(*bottoms: Any, approximate: Any = ..., **others: Any) -> Any:
    r"""`x` times the chance that a standard normal number is below `x`.

    Settings:
        approximate=NONE (NONE, TANH)

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def GroupNorm(*bottoms: Any, num_groups: Any = ..., eps: Any = ..., affine: Any = ..., bias_term: Any = ..., **others: Any) -> Any:
    r"""Gives each group of an item's channels mean 0 and variance 1, then scales and shifts them.

    Its blobs are a scale and a shift per channel, which start at 1 and 0. With a group for each
    channel, it is instance normalization.

    Settings:
        num_groups=32
        eps=1e-05
        affine=True
        bias_term=True

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def HardSigmoid(*bottoms: Any, alpha: Any = ..., beta: Any = ..., **others: Any) -> Any:
    r"""`alpha * x + beta`, kept from 0 to 1.

    Settings:
        alpha=0.166667
        beta=0.5

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def HardSwish(*bottoms: Any, **others: Any) -> Any:
    r"""`x * (x + 3) / 6` from -3 to 3. Below that it is 0, and above it `x`.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def HDF5Data(*bottoms: Any, source: Any = ..., batch_size: Any = ..., shuffle: Any = ..., **others: Any) -> Any:
    r"""Rows of the data sets that are named like the tops, from a list of HDF5 files.

    `shuffle` changes the order of the files, and of the rows within each file, every epoch.

    Settings:
        source
        batch_size
        shuffle=False

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def HDF5Output(*bottoms: Any, file_name: Any = ..., **others: Any) -> Any:
    r"""Writes its bottoms to the data sets `data` and `label` of a file. Each pass adds rows.

    Settings:
        file_name

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def HingeLoss(*bottoms: Any, norm: Any = ..., **others: Any) -> Any:
    r"""How far the label's score is below 1 and each other score above -1, averaged over the batch.

    With `norm: L2` these distances are squared.

    Settings:
        norm=L1 (L1, L2)

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def IfElse(*bottoms: Any, **others: Any) -> Any:
    r"""The second bottom where the first is not 0, and else the third. Shapes broadcast.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Im2col(*bottoms: Any, num_output: Any = ..., bias_term: Any = ..., pad: Any = ..., kernel_size: Any = ..., stride: Any = ..., dilation: Any = ..., pad_h: Any = ..., pad_w: Any = ..., kernel_h: Any = ..., kernel_w: Any = ..., stride_h: Any = ..., stride_w: Any = ..., group: Any = ..., weight_filler: Any = ..., bias_filler: Any = ..., engine: Any = ..., axis: Any = ..., force_nd_im2col: Any = ..., output_padding: Any = ..., cudnn_convolution_algo_seeker: Any = ..., conv_algos_override: Any = ..., **others: Any) -> Any:
    r"""Copies each window into one position of the top: channel by channel, then tap by tap.

    Of `convolution_param` it reads `axis` and the kernel, stride, pad and dilation fields.

    Settings:
        num_output
        bias_term=True
        pad (one or a list)
        kernel_size (one or a list)
        stride (one or a list)
        dilation (one or a list)
        pad_h=0
        pad_w=0
        kernel_h
        kernel_w
        stride_h
        stride_w
        group=1
        weight_filler (a dict)
        bias_filler (a dict)
        engine=DEFAULT (DEFAULT, CAFFE, CUDNN)
        axis=1
        force_nd_im2col=False
        output_padding (one or a list)
        cudnn_convolution_algo_seeker (GET, FINDEX)
        conv_algos_override

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def ImageData(*bottoms: Any, source: Any = ..., batch_size: Any = ..., rand_skip: Any = ..., shuffle: Any = ..., new_height: Any = ..., new_width: Any = ..., is_color: Any = ..., scale: Any = ..., mean_file: Any = ..., crop_size: Any = ..., mirror: Any = ..., root_folder: Any = ..., float_labels: Any = ..., label_size: Any = ..., mean_value: Any = ..., force_color: Any = ..., force_gray: Any = ..., std_value: Any = ..., crop_pad: Any = ..., min_zoom: Any = ..., max_zoom: Any = ..., max_rotation: Any = ..., brightness: Any = ..., contrast: Any = ..., saturation: Any = ..., min_area: Any = ..., max_stretch: Any = ..., noise: Any = ..., mixup: Any = ..., use_gpu_transform: Any = ..., distort_param: Any = ..., expand_param: Any = ..., resize_param: Any = ..., crop_h: Any = ..., crop_w: Any = ..., emit_constraint: Any = ..., **others: Any) -> Any:
    r"""Images and labels from a list of `file label` lines, or from a folder for each class.

    Settings:
        source
        batch_size=1
        rand_skip=0
        shuffle=False
        new_height=0
        new_width=0
        is_color=True
        scale=1
        mean_file
        crop_size=0
        mirror=False
        root_folder
        float_labels=False
        label_size=1
        mean_value (one or a list)
        force_color=False
        force_gray=False
        std_value (one or a list)
        crop_pad=0
        min_zoom=1
        max_zoom=1
        max_rotation=0
        brightness=0
        contrast=0
        saturation=0
        min_area=1
        max_stretch=1
        noise=0
        mixup=0
        use_gpu_transform
        distort_param (a dict)
        expand_param (a dict)
        resize_param (a dict)
        crop_h=0
        crop_w=0
        emit_constraint (a dict)

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def ImageGradient(*bottoms: Any, **others: Any) -> Any:
    r"""Each pixel minus the one to its right, then minus the one below: (N, 2, C, H, W).

    A pixel without that neighbour gives 0. With a mask as the second bottom, each difference is
    multiplied by the mask at both its pixels, and a NaN under a 0 does no harm. A second top holds
    those products, as the mask for a loss.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def IndexLinear(*bottoms: Any, input_dim: Any = ..., num_output: Any = ..., keys_offset: Any = ..., normalize: Any = ..., sparse_update: Any = ..., bias_term: Any = ..., weight_filler: Any = ..., bias_filler: Any = ..., **others: Any) -> Any:
    r"""Sums `value * weight[key]` over each sample's entries. The bottoms are keys, values, sizes.

    Weights are (input_dim, num_output). `normalize` divides each value by the largest magnitude
    seen for its key and adds a learned shift.

    Settings:
        input_dim
        num_output
        keys_offset=0
        normalize=False
        sparse_update=True
        bias_term=True
        weight_filler (a dict)
        bias_filler (a dict)

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def InfogainLoss(*bottoms: Any, source: Any = ..., axis: Any = ..., ignore_label: Any = ..., normalization: Any = ..., normalize: Any = ..., class_weight: Any = ..., label_smoothing: Any = ..., weight_by_label_freqs: Any = ..., class_weighting: Any = ..., pre_fixed_normalizer: Any = ..., balanced: Any = ..., **others: Any) -> Any:
    r"""Minus the sum over classes `c` of `H[label, c] * log(softmax(scores)[c])`.

    The matrix `H` is a third bottom, or else the BlobProto file `source`. A second top holds the
    probabilities, and passes no gradient back.

    Settings:
        source
        axis=1
        ignore_label
        normalization=VALID (FULL, VALID, BATCH_SIZE, NONE, WEIGHTED, PRE_FIXED)
        normalize
        class_weight (one or a list)
        label_smoothing=0
        weight_by_label_freqs=False
        class_weighting (one or a list)
        pre_fixed_normalizer=1
        balanced=False

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def InnerProduct(*bottoms: Any, num_output: Any = ..., bias_term: Any = ..., weight_filler: Any = ..., bias_filler: Any = ..., axis: Any = ..., transpose: Any = ..., **others: Any) -> Any:
    r"""Flattens from `axis` on and multiplies by weights (out, in), or (in, out) if `transpose`.

    Settings:
        num_output
        bias_term=True
        weight_filler (a dict)
        bias_filler (a dict)
        axis=1
        transpose=False

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Input(*bottoms: Any, shape: Any = ..., **others: Any) -> Any:
    r"""Blobs that you fill and may reshape. Give one `shape` for all tops, or one for each.

    Settings:
        shape (a dict) (one or a list)

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Interp(*bottoms: Any, height: Any = ..., width: Any = ..., zoom_factor: Any = ..., shrink_factor: Any = ..., pad_beg: Any = ..., pad_end: Any = ..., **others: Any) -> Any:
    r"""Resizes bilinearly, corner onto corner.

    The size comes from a lone factor, else from `height` and `width`, else from both factors, else
    from a second bottom.

    Settings:
        height=0
        width=0
        zoom_factor=1
        shrink_factor=1
        pad_beg=0
        pad_end=0

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def L1Loss(*bottoms: Any, **others: Any) -> Any:
    r"""The sum of the absolute differences between two bottoms, averaged over the batch.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def LayerNorm(*bottoms: Any, axis: Any = ..., num_axes: Any = ..., eps: Any = ..., affine: Any = ..., bias_term: Any = ..., **others: Any) -> Any:
    r"""Gives the values along the last axis mean 0 and variance 1, then scales and shifts them.

    Its blobs are the scale and the shift, which start at 1 and 0 and have the shape of the
    normalized axes. For the channels of each pixel, as in ConvNeXt, set `axis: 1 num_axes: 1`.

    Settings:
        axis=-1
        num_axes=-1
        eps=1e-05
        affine=True
        bias_term=True

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Log(*bottoms: Any, base: Any = ..., scale: Any = ..., shift: Any = ..., **others: Any) -> Any:
    r"""The logarithm of `shift + scale * x`. A `base` of -1 stands for e.

    Settings:
        base=-1
        scale=1
        shift=0

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def LRN(*bottoms: Any, local_size: Any = ..., alpha: Any = ..., beta: Any = ..., norm_region: Any = ..., k: Any = ..., engine: Any = ..., **others: Any) -> Any:
    r"""Divides by a power of the squares nearby, across channels or within each one.

    Settings:
        local_size=5
        alpha=1
        beta=0.75
        norm_region=ACROSS_CHANNELS (ACROSS_CHANNELS, WITHIN_CHANNEL)
        k=1
        engine=DEFAULT (DEFAULT, CAFFE, CUDNN)

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Lstm(*bottoms: Any, num_output: Any = ..., clipping_threshold: Any = ..., weight_filler: Any = ..., bias_filler: Any = ..., batch_size: Any = ..., **others: Any) -> Any:
    r"""Long short-term memory from `x` (T, N, ...) to each step's hidden state (T, N, size).

    The blobs are `W_x, W_h, b`, with the gates in the order input, forget, output, candidate. Each
    pass starts from zeros. With a second bottom, a flag for each step of each stream, the state
    instead outlives the pass, and starts anew wherever the flag is 0.

    Settings:
        num_output
        clipping_threshold=0
        weight_filler (a dict)
        bias_filler (a dict)
        batch_size=1

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def LSTM(*bottoms: Any, num_output: Any = ..., weight_filler: Any = ..., bias_filler: Any = ..., debug_info: Any = ..., expose_hidden: Any = ..., **others: Any) -> Any:
    r"""Long short-term memory over a sequence. The top holds each step's hidden state.

    The bottoms are `x` (T, N, ...), `cont` (T, N), which is 0 where a sequence starts, and perhaps
    a static input (N, ...). The blobs are `W_x, b, [W_static], W_h`, with the gates in the order
    input, forget, output, candidate. The state outlives a pass; with `expose_hidden` the hidden and
    the cell state are instead the last two bottoms and tops, each (1, N, size).

    Settings:
        num_output=0
        weight_filler (a dict)
        bias_filler (a dict)
        debug_info=False
        expose_hidden=False

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def LSTMUnit(*bottoms: Any, **others: Any) -> Any:
    r"""One LSTM step without its weights. The tops are the next cell and hidden states.

    The bottoms are the cell state (1, N, size), the gates before their activations
    (1, N, 4 * size), and `cont` (1, N).

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def MarginInnerProduct(*bottoms: Any, num_output: Any = ..., type: Any = ..., weight_filler: Any = ..., axis: Any = ..., base: Any = ..., gamma: Any = ..., power: Any = ..., iteration: Any = ..., lambda_min: Any = ..., **others: Any) -> Any:
    r"""An InnerProduct with weights of length 1, in which the label's angle counts several times.

    The label's score is blended with its plain one, which weighs lambda times as much; a second
    top shows lambda. Each pass rescales the stored weights and lowers lambda. The gradient is the
    fork's, which is not the exact one. Without labels, as in a deploy net, all scores are plain.

    Settings:
        num_output
        type=SINGLE (SINGLE, DOUBLE, TRIPLE, QUADRUPLE)
        weight_filler (a dict)
        axis=1
        base=1
        gamma=0
        power=1
        iteration=0
        lambda_min=0

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def MatMul(*bottoms: Any, transpose_a: Any = ..., transpose_b: Any = ..., **others: Any) -> Any:
    r"""Multiplies matrices (..., M, K) by (..., K, P). Either side may be transposed first.

    The leading axes broadcast as in NumPy.

    Settings:
        transpose_a=False
        transpose_b=False

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def MemoryData(*bottoms: Any, batch_size: Any = ..., channels: Any = ..., height: Any = ..., width: Any = ..., **others: Any) -> Any:
    r"""Batches from the arrays given to `net.set_input_arrays`, as they are, round and round.

    Settings:
        batch_size
        channels
        height
        width

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Mish(*bottoms: Any, **others: Any) -> Any:
    r"""`x * tanh(log(1 + exp(x)))`.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def MultiBoxLoss(*bottoms: Any, loc_loss_type: Any = ..., conf_loss_type: Any = ..., loc_weight: Any = ..., num_classes: Any = ..., share_location: Any = ..., match_type: Any = ..., overlap_threshold: Any = ..., use_prior_for_matching: Any = ..., background_label_id: Any = ..., use_difficult_gt: Any = ..., do_neg_mining: Any = ..., neg_pos_ratio: Any = ..., neg_overlap: Any = ..., code_type: Any = ..., encode_variance_in_target: Any = ..., map_object_to_agnostic: Any = ..., ignore_cross_boundary_bbox: Any = ..., bp_inside: Any = ..., mining_type: Any = ..., nms_param: Any = ..., sample_size: Any = ..., use_prior_for_nms: Any = ..., ignore_label: Any = ..., normalization: Any = ..., normalize: Any = ..., class_weight: Any = ..., label_smoothing: Any = ..., weight_by_label_freqs: Any = ..., class_weighting: Any = ..., pre_fixed_normalizer: Any = ..., balanced: Any = ..., **others: Any) -> Any:
    r"""SSD's loss, from offsets, class scores, priors and the label rows of `AnnotatedData`.

    Priors are matched to the true boxes. The matched ones learn their box and its class, and the
    hardest of the others learn the background. By default the sum is divided by the matches.
    A bottom with `propagate_down: false` adds no term.

    Settings:
        loc_loss_type=SMOOTH_L1 (L2, SMOOTH_L1)
        conf_loss_type=SOFTMAX (SOFTMAX, LOGISTIC)
        loc_weight=1
        num_classes
        share_location=True
        match_type=PER_PREDICTION (BIPARTITE, PER_PREDICTION)
        overlap_threshold=0.5
        use_prior_for_matching=True
        background_label_id=0
        use_difficult_gt=True
        do_neg_mining
        neg_pos_ratio=3
        neg_overlap=0.5
        code_type=CORNER (CORNER, CENTER_SIZE, CORNER_SIZE)
        encode_variance_in_target=False
        map_object_to_agnostic=False
        ignore_cross_boundary_bbox=False
        bp_inside=False
        mining_type=MAX_NEGATIVE (NONE, MAX_NEGATIVE, HARD_EXAMPLE)
        nms_param (a dict)
        sample_size=64
        use_prior_for_nms=False
        ignore_label
        normalization=VALID (FULL, VALID, BATCH_SIZE, NONE, WEIGHTED, PRE_FIXED)
        normalize
        class_weight (one or a list)
        label_smoothing=0
        weight_by_label_freqs=False
        class_weighting (one or a list)
        pre_fixed_normalizer=1
        balanced=False

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def MultinomialLogisticLoss(*bottoms: Any, **others: Any) -> Any:
    r"""Minus the log of the label's probability, averaged over the batch.

    It takes probabilities. `SoftmaxWithLoss` takes scores, and is more accurate.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def MVN(*bottoms: Any, normalize_variance: Any = ..., across_channels: Any = ..., eps: Any = ..., **others: Any) -> Any:
    r"""Gives each channel of each item mean 0, then divides it by `eps` plus its deviation.

    With `across_channels` it treats an item as a whole. The top has at least four axes.

    Settings:
        normalize_variance=True
        across_channels=False
        eps=1e-09

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Normalize(*bottoms: Any, across_spatial: Any = ..., scale_filler: Any = ..., channel_shared: Any = ..., eps: Any = ..., **others: Any) -> Any:
    r"""Divides by the L2 norm of each item or position, then applies a learned scale.

    Settings:
        across_spatial=True
        scale_filler (a dict)
        channel_shared=True
        eps=1e-10

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Pad(*bottoms: Any, mode: Any = ..., pad: Any = ..., pad_top: Any = ..., pad_bottom: Any = ..., pad_left: Any = ..., pad_right: Any = ..., value: Any = ..., **others: Any) -> Any:
    r"""Pads the last two axes with a constant, the edge (REPLICATE) or a mirror image (REFLECT).

    Settings:
        mode=CONSTANT (CONSTANT, REPLICATE, REFLECT)
        pad=0
        pad_top
        pad_bottom
        pad_left
        pad_right
        value=0

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Parameter(*bottoms: Any, shape: Any = ..., **others: Any) -> Any:
    r"""Its top is its one learned blob, which has the given `shape` and starts at 0.

    Settings:
        shape (a dict)

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Permute(*bottoms: Any, order: Any = ..., **others: Any) -> Any:
    r"""Puts the axes in another `order`.

    Settings:
        order (one or a list)

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def PictureData(*bottoms: Any, task: Any = ..., source: Any = ..., test_source: Any = ..., validation_fraction: Any = ..., split_seed: Any = ..., batch_size: Any = ..., shuffle: Any = ..., skip_bad: Any = ..., height: Any = ..., width: Any = ..., fit: Any = ..., interpolation: Any = ..., colors: Any = ..., class_name: Any = ..., ignore_label: Any = ..., label_value: Any = ..., depth_scale: Any = ..., map_orientation: Any = ..., first_pixel: Any = ..., threads: Any = ..., cache_mb: Any = ..., scale: Any = ..., mirror: Any = ..., crop_size: Any = ..., mean_file: Any = ..., mean_value: Any = ..., force_color: Any = ..., force_gray: Any = ..., std_value: Any = ..., crop_pad: Any = ..., min_zoom: Any = ..., max_zoom: Any = ..., max_rotation: Any = ..., brightness: Any = ..., contrast: Any = ..., saturation: Any = ..., min_area: Any = ..., max_stretch: Any = ..., noise: Any = ..., mixup: Any = ..., use_gpu_transform: Any = ..., distort_param: Any = ..., expand_param: Any = ..., resize_param: Any = ..., crop_h: Any = ..., crop_w: Any = ..., emit_constraint: Any = ..., batch_sampler: Any = ..., label_map_file: Any = ..., anno_type: Any = ..., **others: Any) -> Any:
    r"""Pictures (N, C, H, W) with their targets, which every crop, flip, zoom and turn moves too.

    After the pictures come, for CLASSIFY, class numbers (N) and each class's share (N, classes);
    for SEGMENT, class numbers (N, 1, H, W); for DEPTH, log depth (N, 1, H, W). The third top of
    those two is a mask, which is 1 where the second counts. DETECT gives the rows of boxes that
    AnnotatedData does, and takes its `batch_sampler`, `distort_param` and `expand_param` in TRAIN.

    Settings:
        task=CLASSIFY (CLASSIFY, SEGMENT, DEPTH, DETECT)
        source
        test_source
        validation_fraction=0
        split_seed=0
        batch_size
        shuffle
        skip_bad=False
        height
        width
        fit=STRETCH (STRETCH, COVER, PAD)
        interpolation=BILINEAR (BILINEAR, BICUBIC)
        colors=RGB (RGB, BGR, GREY)
        class_name (one or a list)
        ignore_label=255
        label_value (one or a list)
        depth_scale=1
        map_orientation (UPRIGHT, AS_STORED)
        first_pixel
        threads
        cache_mb=64
        scale=1
        mirror=False
        crop_size=0
        mean_file
        mean_value (one or a list)
        force_color=False
        force_gray=False
        std_value (one or a list)
        crop_pad=0
        min_zoom=1
        max_zoom=1
        max_rotation=0
        brightness=0
        contrast=0
        saturation=0
        min_area=1
        max_stretch=1
        noise=0
        mixup=0
        use_gpu_transform
        distort_param (a dict)
        expand_param (a dict)
        resize_param (a dict)
        crop_h=0
        crop_w=0
        emit_constraint (a dict)
        batch_sampler (a dict) (one or a list)
        label_map_file
        anno_type (BBOX)

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Pooling(*bottoms: Any, pool: Any = ..., pad: Any = ..., pad_h: Any = ..., pad_w: Any = ..., kernel_size: Any = ..., kernel_h: Any = ..., kernel_w: Any = ..., stride: Any = ..., stride_h: Any = ..., stride_w: Any = ..., engine: Any = ..., global_pooling: Any = ..., round_mode: Any = ..., kernel_d: Any = ..., stride_d: Any = ..., pad_d: Any = ..., count_padding: Any = ..., ceil_mode: Any = ..., **others: Any) -> Any:
    r"""The maximum, the average or a random draw of each window.

    With MAX, a second top holds the winners' places. STOCHASTIC draws a value with a chance in
    proportion to it, and gives the expected draw in TEST.

    Settings:
        pool=MAX (MAX, AVE, STOCHASTIC)
        pad=0
        pad_h=0
        pad_w=0
        kernel_size
        kernel_h
        kernel_w
        stride=1
        stride_h
        stride_w
        engine=DEFAULT (DEFAULT, CAFFE, CUDNN)
        global_pooling=False
        round_mode=CEIL (CEIL, FLOOR)
        kernel_d
        stride_d
        pad_d=0
        count_padding=True
        ceil_mode=True

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Pow(*bottoms: Any, **others: Any) -> Any:
    r"""The first bottom to the power of the second. Shapes broadcast. `Power` has a fixed one.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Power(*bottoms: Any, power: Any = ..., scale: Any = ..., shift: Any = ..., **others: Any) -> Any:
    r"""`(shift + scale * x) ** power`.

    Settings:
        power=1
        scale=1
        shift=0

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def PReLU(*bottoms: Any, filler: Any = ..., channel_shared: Any = ..., **others: Any) -> Any:
    r"""`x` where it is above 0, else `slope * x`. Its blob holds a slope per channel.

    With `channel_shared` there is one slope, of shape (). Without a `filler`, slopes start at 0.25.

    Settings:
        filler (a dict)
        channel_shared=False

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def PriorBox(*bottoms: Any, min_size: Any = ..., max_size: Any = ..., aspect_ratio: Any = ..., flip: Any = ..., clip: Any = ..., variance: Any = ..., img_size: Any = ..., img_h: Any = ..., img_w: Any = ..., step: Any = ..., step_h: Any = ..., step_w: Any = ..., offset: Any = ..., offset_h: Any = ..., offset_w: Any = ..., width: Any = ..., height: Any = ..., face_boxes: Any = ..., **others: Any) -> Any:
    r"""Boxes around each cell of a feature map, as fractions of an image.

    The top is (1, 2, 4 * boxes): their corners (left, top, right, bottom), then their variances.

    Settings:
        min_size (one or a list)
        max_size (one or a list)
        aspect_ratio (one or a list)
        flip=True
        clip=False
        variance (one or a list)
        img_size
        img_h
        img_w
        step
        step_h
        step_w
        offset=0.5
        offset_h (one or a list)
        offset_w (one or a list)
        width (one or a list)
        height (one or a list)
        face_boxes

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Proposal(*bottoms: Any, feat_stride: Any = ..., base_size: Any = ..., min_size: Any = ..., ratio: Any = ..., scale: Any = ..., pre_nms_topn: Any = ..., post_nms_topn: Any = ..., nms_thresh: Any = ..., **others: Any) -> Any:
    r"""The best regions of one image, from its anchors' scores and offsets, and its size.

    The scores are all anchors' for the background, then all anchors' for an object. The third
    bottom starts with the image's height and width. The top has `post_nms_topn` rows (0, left, top,
    right, bottom), best first, and zeros where regions run out. A second top holds their scores.

    Settings:
        feat_stride=16
        base_size=16
        min_size=16
        ratio (one or a list)
        scale (one or a list)
        pre_nms_topn=6000
        post_nms_topn=300
        nms_thresh=0.7

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def PSROIPooling(*bottoms: Any, spatial_scale: Any = ..., output_dim: Any = ..., group_size: Any = ..., **others: Any) -> Any:
    r"""The average of each bin of each region, from channels that belong to that bin.

    Settings:
        spatial_scale
        output_dim
        group_size

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Python(*bottoms: Any, module: Any = ..., layer: Any = ..., param_str: Any = ..., share_in_parallel: Any = ..., settings: Any = ..., **others: Any) -> Any:
    r"""An instance of the class `layer` in the module `module`, which is a `caffelike.Layer` or
    a fast layer.

    The module is looked for on Python's path, then beside the net file.

    Settings:
        module
        layer
        param_str
        share_in_parallel=False
        settings

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Reduction(*bottoms: Any, operation: Any = ..., axis: Any = ..., coeff: Any = ..., axes: Any = ..., keep_dims: Any = ..., **others: Any) -> Any:
    r"""`coeff` times the sum, mean, absolute sum, sum of squares or maximum over some axes.

    Those are `axes`, or else all from `axis` on. Equal maxima share the gradient.

    Settings:
        operation=SUM (SUM, ASUM, SUMSQ, MEAN, MAX)
        axis=0
        coeff=1
        axes (one or a list)
        keep_dims=False

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def RegressionMetrics(*bottoms: Any, metric: Any = ..., axis: Any = ..., ignore_label: Any = ..., **others: Any) -> Any:
    r"""Predicted and true numbers give the [metrics](metrics.md) that the tops name.

    They are `rmse`, `mae` and `r2`. If an item has several numbers, each is scored by itself and
    the scores are averaged. A true value that is not finite does not count.

    Settings:
        metric (one or a list)
        axis=1
        ignore_label

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def ReLU(*bottoms: Any, negative_slope: Any = ..., engine: Any = ..., **others: Any) -> Any:
    r"""`x` where it is above 0, else `negative_slope * x`.

    Settings:
        negative_slope=0
        engine=DEFAULT (DEFAULT, CAFFE, CUDNN)

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def ReLU6(*bottoms: Any, negative_slope: Any = ..., engine: Any = ..., **others: Any) -> Any:
    r"""A ReLU that stops at 6.

    Settings:
        negative_slope=0
        engine=DEFAULT (DEFAULT, CAFFE, CUDNN)

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Reshape(*bottoms: Any, shape: Any = ..., axis: Any = ..., num_axes: Any = ..., **others: Any) -> Any:
    r"""Replaces `num_axes` axes, from `axis` on, by `shape`.

    In `shape`, 0 copies the bottom's size at that place and one -1 stands for what is left over.

    Settings:
        shape (a dict)
        axis=0
        num_axes=-1

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Resize(*bottoms: Any, mode: Any = ..., size: Any = ..., scale_factor: Any = ..., align_corners: Any = ..., coordinates: Any = ..., rounding: Any = ..., **others: Any) -> Any:
    r"""Resizes the axes after the channels, as PyTorch's `interpolate` does without antialiasing.

    The new size comes from `size`, from `scale_factor`, or from a second bottom. `coordinates` and
    `rounding` are for models from ONNX, and mean what they mean there.

    Settings:
        mode=NEAREST (NEAREST, BILINEAR, BICUBIC)
        size (one or a list)
        scale_factor (one or a list)
        align_corners=False
        coordinates (HALF_PIXEL, ASYMMETRIC, ALIGN_CORNERS, PYTORCH_HALF_PIXEL)
        rounding=FLOOR (FLOOR, CEIL, ROUND_PREFER_FLOOR, ROUND_PREFER_CEIL)

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Reverse(*bottoms: Any, axis: Any = ..., **others: Any) -> Any:
    r"""Reverses one axis, by default the first, which in a sequence is time.

    Settings:
        axis=0

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def RNN(*bottoms: Any, num_output: Any = ..., weight_filler: Any = ..., bias_filler: Any = ..., debug_info: Any = ..., expose_hidden: Any = ..., **others: Any) -> Any:
    r"""`h = tanh(W_x x + b + W_h (cont * h))` at each time step; the top is `tanh(W_out h + b_out)`.

    The bottoms are `x` (T, N, ...), `cont` (T, N), which is 0 where a sequence starts, and perhaps
    a static input (N, ...). The blobs are `W_x, b, [W_static], W_h, W_out, b_out`. The state
    outlives a pass; with `expose_hidden` it is instead a last bottom and a last top, (1, N, size).

    Settings:
        num_output=0
        weight_filler (a dict)
        bias_filler (a dict)
        debug_info=False
        expose_hidden=False

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def ROIAlign(*bottoms: Any, pooled_h: Any = ..., pooled_w: Any = ..., spatial_scale: Any = ..., pad_ratio: Any = ..., **others: Any) -> Any:
    r"""Bilinear samples at the corners of each region's bins: `pooled_h + 1` by `pooled_w + 1`.

    The second bottom has a row (image, left, top, right, bottom) for each region. Points outside
    the features give 0, as do empty regions.

    Settings:
        pooled_h=0
        pooled_w=0
        spatial_scale=1
        pad_ratio=0

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def ROIPooling(*bottoms: Any, pooled_h: Any = ..., pooled_w: Any = ..., spatial_scale: Any = ..., pad_ratio: Any = ..., **others: Any) -> Any:
    r"""The maximum of each bin of each region.

    Settings:
        pooled_h=0
        pooled_w=0
        spatial_scale=1
        pad_ratio=0

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def RowConvolution(*bottoms: Any, kernel_size: Any = ..., stride: Any = ..., pad: Any = ..., feature_first: Any = ..., bias_term: Any = ..., weight_filler: Any = ..., bias_filler: Any = ..., **others: Any) -> Any:
    r"""Convolves each feature over time with a kernel of its own. Weights are (F, 1, kernel).

    Settings:
        kernel_size
        stride=1
        pad=0
        feature_first=False
        bias_term=True
        weight_filler (a dict)
        bias_filler (a dict)

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Scale(*bottoms: Any, axis: Any = ..., num_axes: Any = ..., filler: Any = ..., bias_term: Any = ..., bias_filler: Any = ..., **others: Any) -> Any:
    r"""Multiplies by a learned blob, or a second bottom, and may add a learned bias.

    Settings:
        axis=1
        num_axes=1
        filler (a dict)
        bias_term=False
        bias_filler (a dict)

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def ScaleInvariantLoss(*bottoms: Any, clip_gradient: Any = ..., **others: Any) -> Any:
    r"""The mean square of `mask * (pred - label)`, less `lambda` times the square of its mean.

    Where the optional third bottom, the mask, is 0, even a NaN does no harm. This is the loss of
    Eigen, Puhrsch and Fergus (2014) for log depth. The means are each sample's, over the sum of its
    mask or at least 1, and the top is the mean over the batch.

    Settings:
        lambda=0.5
        clip_gradient

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def ShuffleChannel(*bottoms: Any, group: Any = ..., **others: Any) -> Any:
    r"""Interleaves `group` equal runs of channels.

    Settings:
        group=1

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Sigmoid(*bottoms: Any, engine: Any = ..., **others: Any) -> Any:
    r"""`1 / (1 + exp(-x))`.

    Settings:
        engine=DEFAULT (DEFAULT, CAFFE, CUDNN)

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def SigmoidCrossEntropyLoss(*bottoms: Any, ignore_label: Any = ..., normalization: Any = ..., normalize: Any = ..., class_weight: Any = ..., label_smoothing: Any = ..., weight_by_label_freqs: Any = ..., class_weighting: Any = ..., pre_fixed_normalizer: Any = ..., balanced: Any = ..., **others: Any) -> Any:
    r"""The cross-entropy between the sigmoid of each score and its target, from 0 to 1.

    Unless `normalization` says otherwise, the sum is divided by the batch size.
    `balanced` gives HED's loss, in which targets other than 0 and 1 do not count.

    Settings:
        ignore_label
        normalization=VALID (FULL, VALID, BATCH_SIZE, NONE, WEIGHTED, PRE_FIXED)
        normalize
        class_weight (one or a list)
        label_smoothing=0
        weight_by_label_freqs=False
        class_weighting (one or a list)
        pre_fixed_normalizer=1
        balanced=False

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Silence(*bottoms: Any, **others: Any) -> Any:
    r"""Reads its bottoms, so that they are not outputs of the net. Their gradient is 0.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Slice(*bottoms: Any, axis: Any = ..., slice_point: Any = ..., slice_dim: Any = ..., **others: Any) -> Any:
    r"""Cuts its bottom along `axis` at each `slice_point`, or else into equal parts.

    Settings:
        axis=1
        slice_point (one or a list)
        slice_dim=1

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def SmoothL1Loss(*bottoms: Any, sigma: Any = ..., **others: Any) -> Any:
    r"""Quadratic in small differences and linear in large ones, averaged over the batch.

    A third bottom weights the differences, and a fourth weights the losses. With a second top or a
    `loss_param`, it is R-FCN's layer of this name: see SmoothL1LossOHEM.

    Settings:
        sigma=1

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def SmoothL1LossOHEM(*bottoms: Any, ignore_label: Any = ..., normalization: Any = ..., normalize: Any = ..., class_weight: Any = ..., label_smoothing: Any = ..., weight_by_label_freqs: Any = ..., class_weighting: Any = ..., pre_fixed_normalizer: Any = ..., balanced: Any = ..., **others: Any) -> Any:
    r"""The smooth L1 loss of `weights * (x - target)`, averaged over the batch and the positions.

    A second top (N, 1, H, W) holds each position's loss, and passes no gradient back. As in the
    fork, the gradient is not multiplied by the weights again, and `loss_weight` is 0 by default.

    Settings:
        ignore_label
        normalization=VALID (FULL, VALID, BATCH_SIZE, NONE, WEIGHTED, PRE_FIXED)
        normalize
        class_weight (one or a list)
        label_smoothing=0
        weight_by_label_freqs=False
        class_weighting (one or a list)
        pre_fixed_normalizer=1
        balanced=False

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def SoftLabelLoss(*bottoms: Any, ignore_label: Any = ..., normalization: Any = ..., normalize: Any = ..., class_weight: Any = ..., label_smoothing: Any = ..., weight_by_label_freqs: Any = ..., class_weighting: Any = ..., pre_fixed_normalizer: Any = ..., balanced: Any = ..., engine: Any = ..., axis: Any = ..., **others: Any) -> Any:
    r"""The mean of `-sum(share * log(softmax(score)))`. Both bottoms have one shape.

    Of `loss_param` it takes `label_smoothing`.

    Settings:
        ignore_label
        normalization=VALID (FULL, VALID, BATCH_SIZE, NONE, WEIGHTED, PRE_FIXED)
        normalize
        class_weight (one or a list)
        label_smoothing=0
        weight_by_label_freqs=False
        class_weighting (one or a list)
        pre_fixed_normalizer=1
        balanced=False
        engine=DEFAULT (DEFAULT, CAFFE, CUDNN)
        axis=1

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Softmax(*bottoms: Any, engine: Any = ..., axis: Any = ..., **others: Any) -> Any:
    r"""Turns scores into probabilities along `axis`.

    Settings:
        engine=DEFAULT (DEFAULT, CAFFE, CUDNN)
        axis=1

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def SoftmaxWithLoss(*bottoms: Any, ignore_label: Any = ..., normalization: Any = ..., normalize: Any = ..., class_weight: Any = ..., label_smoothing: Any = ..., weight_by_label_freqs: Any = ..., class_weighting: Any = ..., pre_fixed_normalizer: Any = ..., balanced: Any = ..., engine: Any = ..., axis: Any = ..., **others: Any) -> Any:
    r"""Minus the log of the label's softmax probability.

    A second top holds the probabilities and a third each label's cost. They pass no gradient back.
    With `class_weight` each label's cost is multiplied by its class's weight. The divisor stays,
    unless `normalization: WEIGHTED` makes it the sum of those weights. That, and
    `label_smoothing`, are as in PyTorch's `CrossEntropyLoss`.

    Settings:
        ignore_label
        normalization=VALID (FULL, VALID, BATCH_SIZE, NONE, WEIGHTED, PRE_FIXED)
        normalize
        class_weight (one or a list)
        label_smoothing=0
        weight_by_label_freqs=False
        class_weighting (one or a list)
        pre_fixed_normalizer=1
        balanced=False
        engine=DEFAULT (DEFAULT, CAFFE, CUDNN)
        axis=1

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def SoftmaxWithLossOHEM(*bottoms: Any, ignore_label: Any = ..., normalization: Any = ..., normalize: Any = ..., class_weight: Any = ..., label_smoothing: Any = ..., weight_by_label_freqs: Any = ..., class_weighting: Any = ..., pre_fixed_normalizer: Any = ..., balanced: Any = ..., engine: Any = ..., axis: Any = ..., **others: Any) -> Any:
    r"""SoftmaxWithLoss. The fork added this name for the third top, with each label's cost.

    Settings:
        ignore_label
        normalization=VALID (FULL, VALID, BATCH_SIZE, NONE, WEIGHTED, PRE_FIXED)
        normalize
        class_weight (one or a list)
        label_smoothing=0
        weight_by_label_freqs=False
        class_weighting (one or a list)
        pre_fixed_normalizer=1
        balanced=False
        engine=DEFAULT (DEFAULT, CAFFE, CUDNN)
        axis=1

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def SparseLinear(*bottoms: Any, input_dim: Any = ..., num_output: Any = ..., batch_size: Any = ..., sparse_update: Any = ..., bias_term: Any = ..., weight_filler: Any = ..., bias_filler: Any = ..., **others: Any) -> Any:
    r"""InnerProduct on rows of (sample, column, value), or on (N, entries, 2) of (column, value).

    An entry whose value is 0 is padding. Weights are (num_output, input_dim).

    Settings:
        input_dim
        num_output
        batch_size
        sparse_update=True
        bias_term=True
        weight_filler (a dict)
        bias_filler (a dict)

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Split(*bottoms: Any, **others: Any) -> Any:
    r"""Shows its bottom under several names and adds up their gradients.

    The net inserts one wherever a blob has more than one reader.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def SPP(*bottoms: Any, pyramid_height: Any = ..., pool: Any = ..., engine: Any = ..., **others: Any) -> Any:
    r"""Pools an image of any size in 1x1, 2x2, 4x4... bins, and joins the flattened levels.

    With a `pyramid_height` of 1 the top is (N, C, 1, 1). Where bins of equal size would leave one
    empty, as 4 bins do on 5 cells, bin `i` covers `i * size / bins` to `(i + 1) * size / bins`,
    rounded outwards.

    Settings:
        pyramid_height
        pool=MAX (MAX, AVE, STOCHASTIC)
        engine=DEFAULT (DEFAULT, CAFFE, CUDNN)

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def StochasticDepth(*bottoms: Any, drop_ratio: Any = ..., **others: Any) -> Any:
    r"""In TRAIN, zeroes whole items with the chance `drop_ratio`, and scales up the others.

    It belongs at the end of a residual branch, before the sum. In TEST it does nothing.

    Settings:
        drop_ratio=0.1

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def StridedSlice(*bottoms: Any, range: Any = ..., **others: Any) -> Any:
    r"""Keeps `x[start:stop:step]` along the `axis` of each `range`, with Python's meanings.

    Settings:
        range (a dict) (one or a list)

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def SubSampling(*bottoms: Any, kernel_size: Any = ..., kernel_h: Any = ..., kernel_w: Any = ..., stride: Any = ..., stride_h: Any = ..., stride_w: Any = ..., bias_term: Any = ..., weight_filler: Any = ..., bias_filler: Any = ..., **others: Any) -> Any:
    r"""The sum of each window, times its channel's weight, plus its channel's bias.

    Settings:
        kernel_size
        kernel_h
        kernel_w
        stride=1
        stride_h
        stride_w
        bias_term=True
        weight_filler (a dict)
        bias_filler (a dict)

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Swish(*bottoms: Any, beta: Any = ..., **others: Any) -> Any:
    r"""`x * sigmoid(beta * x)`.

    Settings:
        beta=1

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def TableData(*bottoms: Any, task: Any = ..., source: Any = ..., test_source: Any = ..., validation_fraction: Any = ..., split_seed: Any = ..., batch_size: Any = ..., shuffle: Any = ..., skip_bad: Any = ..., target: Any = ..., ignore: Any = ..., numeric: Any = ..., categorical: Any = ..., class_name: Any = ..., missing: Any = ..., delimiter: Any = ..., decimal: Any = ..., header_line: Any = ..., **others: Any) -> Any:
    r"""The rows of a table as (N, inputs), and its `target` column.

    That is a class number (N), or a number (N, 1) that is scaled to mean 0 and deviation 1.

    Settings:
        task (CLASSIFY, REGRESS)
        source
        test_source
        validation_fraction=0
        split_seed=0
        batch_size
        shuffle
        skip_bad=False
        target
        ignore (one or a list)
        numeric (one or a list)
        categorical (one or a list)
        class_name (one or a list)
        missing (one or a list)
        delimiter
        decimal
        header_line

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def TanH(*bottoms: Any, engine: Any = ..., **others: Any) -> Any:
    r"""The hyperbolic tangent.

    Settings:
        engine=DEFAULT (DEFAULT, CAFFE, CUDNN)

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Threshold(*bottoms: Any, threshold: Any = ..., **others: Any) -> Any:
    r"""1 where `x` is above `threshold`, else 0. Its gradient is 0.

    Settings:
        threshold=0

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def ThresholdedReLU(*bottoms: Any, threshold: Any = ..., value: Any = ..., **others: Any) -> Any:
    r"""`value` where `x` is at most `threshold`, else `x`.

    Settings:
        threshold=1e-06
        value=0

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Tile(*bottoms: Any, axis: Any = ..., tiles: Any = ..., **others: Any) -> Any:
    r"""Lays `tiles` copies of its bottom end to end along `axis`.

    Settings:
        axis=1
        tiles

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Transpose(*bottoms: Any, dim: Any = ..., **others: Any) -> Any:
    r"""Puts the axes in the order of `dim`, which names them all.

    Settings:
        dim (one or a list)

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Unary(*bottoms: Any, function: Any = ..., **others: Any) -> Any:
    r"""Applies a `function` to each value. Those that rise in steps have the gradient 0.

    Settings:
        function (ERF, SIN, COS, FLOOR, CEIL, TRUNC, ROUND, SIGN)

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Upsample(*bottoms: Any, scale: Any = ..., scale_h: Any = ..., scale_w: Any = ..., pad_out_h: Any = ..., pad_out_w: Any = ..., upsample_h: Any = ..., upsample_w: Any = ..., **others: Any) -> Any:
    r"""Repeats each value (Darknet), or puts it where a MAX Pooling's mask says (SegNet).

    Settings:
        scale=2
        scale_h
        scale_w
        pad_out_h=False
        pad_out_w=False
        upsample_h
        upsample_w

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def WindowData(*bottoms: Any, source: Any = ..., scale: Any = ..., mean_file: Any = ..., batch_size: Any = ..., crop_size: Any = ..., mirror: Any = ..., fg_threshold: Any = ..., bg_threshold: Any = ..., fg_fraction: Any = ..., context_pad: Any = ..., crop_mode: Any = ..., cache_images: Any = ..., root_folder: Any = ..., mean_value: Any = ..., force_color: Any = ..., force_gray: Any = ..., std_value: Any = ..., crop_pad: Any = ..., min_zoom: Any = ..., max_zoom: Any = ..., max_rotation: Any = ..., brightness: Any = ..., contrast: Any = ..., saturation: Any = ..., min_area: Any = ..., max_stretch: Any = ..., noise: Any = ..., mixup: Any = ..., use_gpu_transform: Any = ..., distort_param: Any = ..., expand_param: Any = ..., resize_param: Any = ..., crop_h: Any = ..., crop_w: Any = ..., emit_constraint: Any = ..., **others: Any) -> Any:
    r"""Random windows of images, warped to `crop_size`: background ones first, then foreground.

    Settings:
        source
        scale=1
        mean_file
        batch_size
        crop_size=0
        mirror=False
        fg_threshold=0.5
        bg_threshold=0.5
        fg_fraction=0.25
        context_pad=0
        crop_mode=warp
        cache_images=False
        root_folder
        mean_value (one or a list)
        force_color=False
        force_gray=False
        std_value (one or a list)
        crop_pad=0
        min_zoom=1
        max_zoom=1
        max_rotation=0
        brightness=0
        contrast=0
        saturation=0
        min_area=1
        max_stretch=1
        noise=0
        mixup=0
        use_gpu_transform
        distort_param (a dict)
        expand_param (a dict)
        resize_param (a dict)
        crop_h=0
        crop_w=0
        emit_constraint (a dict)

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """
