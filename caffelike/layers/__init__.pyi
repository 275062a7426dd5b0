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
            An answer is right if the label is among this many of the best classes.
        axis=1
            The axis of the classes.
        ignore_label
            Items with this label do not count.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def AnnotatedData(*bottoms: Any, source: Any = ..., batch_size: Any = ..., rand_skip: Any = ..., backend: Any = ..., scale: Any = ..., mean_file: Any = ..., crop_size: Any = ..., mirror: Any = ..., force_encoded_color: Any = ..., prefetch: Any = ..., shuffle: Any = ..., threads: Any = ..., parser_threads: Any = ..., cache: Any = ..., mean_value: Any = ..., force_color: Any = ..., force_gray: Any = ..., std_value: Any = ..., crop_pad: Any = ..., min_zoom: Any = ..., max_zoom: Any = ..., max_rotation: Any = ..., brightness: Any = ..., contrast: Any = ..., saturation: Any = ..., min_area: Any = ..., max_stretch: Any = ..., noise: Any = ..., mixup: Any = ..., use_gpu_transform: Any = ..., distort_param: Any = ..., expand_param: Any = ..., resize_param: Any = ..., crop_h: Any = ..., crop_w: Any = ..., emit_constraint: Any = ..., batch_sampler: Any = ..., label_map_file: Any = ..., anno_type: Any = ..., **others: Any) -> Any:
    r"""Pictures with their boxes, from a database that `convert_annoset` has made.

    The labels are (1, 1, boxes, 8), in rows of (picture, class, instance, left, top, right, bottom,
    difficult) with corners from 0 to 1, or one row of -1. Records without a type give their labels.

    Settings:
        source
            The database's folder.
        batch_size
            The records in a batch.
        rand_skip=0
            Skip up to this many records at the start.
        backend=LEVELDB (LEVELDB, LMDB)
            If it is left out, the files tell.
        scale=1
            This and the next three are the old spelling of `transform_param`.
        mean_file
            The old place of the `transform_param` field.
        crop_size=0
            The old place of the `transform_param` field.
        mirror=False
            The old place of the `transform_param` field.
        force_encoded_color=False
            Decode encoded images to three channels.
        prefetch=4
            Batches to read ahead.
        shuffle=False
            Visit the records in a new order each epoch.
        threads
            NVCaffe's; accepted and not used.
        parser_threads
            NVCaffe's; accepted and not used.
        cache
            NVCaffe's; accepted and not used.
        mean_value (one or a list)
            One mean, or one per channel.
        force_color=False
            Decode encoded images to three channels.
        force_gray=False
            Decode encoded images to one channel.
        std_value (one or a list)
            Divide by this after the mean is subtracted: one value, or one per channel.
        crop_pad=0
            This and the fields down to mixup act in TRAIN only. Black pixels added on every
            side before the random crop, at most the image's or the crop's longer side. Without
            crop_size, that shifts the image.
        min_zoom=1
            Zoom by a factor drawn from [min_zoom, max_zoom].
        max_zoom=1
            The largest zoom. The size stays, and what is uncovered is black.
        max_rotation=0
            Rotate by up to this many degrees either way.
        brightness=0
            Colour jitter: each factor is drawn from [1 - value, 1 + value].
        contrast=0
            As brightness.
        saturation=0
            As brightness.
        min_area=1
            PictureData only: cut out between this share of the picture's area and all of it.
        max_stretch=1
            PictureData only: make what is cut out up to this many times wider or taller.
        noise=0
            PictureData only: the deviation of Gaussian noise, on the scale of 0 to 255.
        mixup=0
            PictureData only: blend each picture with another, by a share drawn from Beta(mixup,
            mixup). Train the third top with SoftLabelLoss.
        use_gpu_transform
            NVCaffe's; accepted and not used.
        distort_param (a dict)
            The fields below are SSD's, for pictures with boxes. AnnotatedData applies them in
            both phases.
        expand_param (a dict)
            Pastes the picture on a larger canvas.
        resize_param (a dict)
            Gives the picture its size.
        crop_h=0
            With crop_w, the size of a crop that need not be square.
        crop_w=0
            The width of that crop.
        emit_constraint (a dict)
            Which boxes a crop keeps.
        batch_sampler (a dict) (one or a list)
            The picture is cropped to one of the windows that these keep.
        label_map_file
            A LabelMap, which names the classes for `evaluate` and `predict`.
        anno_type (BBOX)
            Replaces each record's own type.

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
            Give the values too; with `axis`, only the values.
        top_k=1
            How many of the largest values to give.
        axis
            By default each item is flattened.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def ArrayData(*bottoms: Any, source: Any = ..., key: Any = ..., batch_size: Any = ..., shuffle: Any = ..., scale: Any = ..., mirror: Any = ..., crop_size: Any = ..., mean_file: Any = ..., mean_value: Any = ..., force_color: Any = ..., force_gray: Any = ..., std_value: Any = ..., crop_pad: Any = ..., min_zoom: Any = ..., max_zoom: Any = ..., max_rotation: Any = ..., brightness: Any = ..., contrast: Any = ..., saturation: Any = ..., min_area: Any = ..., max_stretch: Any = ..., noise: Any = ..., mixup: Any = ..., use_gpu_transform: Any = ..., distort_param: Any = ..., expand_param: Any = ..., resize_param: Any = ..., crop_h: Any = ..., crop_w: Any = ..., emit_constraint: Any = ..., **others: Any) -> Any:
    r"""Rows of arrays in .npy, .npz or IDX files, gzipped or not: an array for each top.

    `transform_param` applies to the first top, which gains a channel axis if it is (N, H, W).

    Settings:
        source (one or a list)
            .npy, .npz or IDX files, gzipped or not: one per top, or one .npz for all tops.
        key (one or a list)
            The array in an .npz for each top; by default the top's name.
        batch_size
            The records in a batch.
        shuffle=False
            Visit the records in a new order each epoch.
        scale=1
            Multiply by this, last of all.
        mirror=False
            Flip half of the images left to right: in TEST too, except in PictureData.
        crop_size=0
            The side of a square crop: at random in TRAIN, from the centre in TEST.
        mean_file
            A mean image of the records' size, as .binaryproto or .npy. Not in PictureData.
        mean_value (one or a list)
            One mean, or one per channel.
        force_color=False
            Decode encoded images to three channels.
        force_gray=False
            Decode encoded images to one channel.
        std_value (one or a list)
            Divide by this after the mean is subtracted: one value, or one per channel.
        crop_pad=0
            This and the fields down to mixup act in TRAIN only. Black pixels added on every
            side before the random crop, at most the image's or the crop's longer side. Without
            crop_size, that shifts the image.
        min_zoom=1
            Zoom by a factor drawn from [min_zoom, max_zoom].
        max_zoom=1
            The largest zoom. The size stays, and what is uncovered is black.
        max_rotation=0
            Rotate by up to this many degrees either way.
        brightness=0
            Colour jitter: each factor is drawn from [1 - value, 1 + value].
        contrast=0
            As brightness.
        saturation=0
            As brightness.
        min_area=1
            PictureData only: cut out between this share of the picture's area and all of it.
        max_stretch=1
            PictureData only: make what is cut out up to this many times wider or taller.
        noise=0
            PictureData only: the deviation of Gaussian noise, on the scale of 0 to 255.
        mixup=0
            PictureData only: blend each picture with another, by a share drawn from Beta(mixup,
            mixup). Train the third top with SoftLabelLoss.
        use_gpu_transform
            NVCaffe's; accepted and not used.
        distort_param (a dict)
            The fields below are SSD's, for pictures with boxes. AnnotatedData applies them in
            both phases.
        expand_param (a dict)
            Pastes the picture on a larger canvas.
        resize_param (a dict)
            Gives the picture its size.
        crop_h=0
            With crop_w, the size of a crop that need not be square.
        crop_w=0
            The width of that crop.
        emit_constraint (a dict)
            Which boxes a crop keeps.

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
            It must divide the width of the queries, and of the values.
        causal=False
            Query i sees only the keys up to i.
        scale
            Multiplies the scores. By default 1 / sqrt(a head's width).
        mask_mode=KEEP (KEEP, ADD)
            KEEP hides a key where the mask is 0. ADD adds the mask to the scaled scores, and
            gives it a gradient.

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
            Use the stored statistics instead of the batch's; by default in TEST only.
        moving_average_fraction=0.999
            The share of the stored sums that each batch keeps.
        eps=1e-05
            Added to the variance.
        scale_bias=False
            Learn a scale and a bias too, as blobs 3 and 4 (NVCaffe).
        scale_filler (a dict)
            Either filler also turns `scale_bias` on. The scale starts at 1 without one.
        bias_filler (a dict)
            NVCaffe's: what the bias starts as.
        engine=DEFAULT (DEFAULT, CAFFE, CUDNN)
            Accepted and not used.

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
            The first axis that the bias lines up with.
        num_axes=1
            How many axes a learned bias has; -1 for all from `axis` on.
        filler (a dict)
            What a learned bias starts as.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def BN(*bottoms: Any, scale_filler: Any = ..., shift_filler: Any = ..., bn_mode: Any = ..., slope_filler: Any = ..., bias_filler: Any = ..., momentum: Any = ..., eps: Any = ..., frozen: Any = ..., engine: Any = ..., **others: Any) -> Any:
    r"""Batch normalization with a learned scale and shift.

    SegNet's has those two blobs. PSPNet's adds the moving mean and variance. When the batch's
    statistics are used, a second and third top can show its mean and variance.

    Settings:
        scale_filler (a dict)
            SegNet: the first scale; by default 1.
        shift_filler (a dict)
            SegNet: the first shift.
        bn_mode=LEARN (LEARN, INFERENCE)
            SegNet: LEARN uses the batch's statistics, INFERENCE only scales and shifts.
        slope_filler (a dict)
            PSPNet: the first scale; by default 1.
        bias_filler (a dict)
            PSPNet: the first shift.
        momentum=0.9
            PSPNet: the share of the stored statistics that each batch keeps.
        eps=1e-05
            PSPNet: added to the variance.
        frozen=False
            PSPNet: use the stored statistics in TRAIN too, and learn nothing.
        engine=DEFAULT (DEFAULT, CAFFE, CUDNN)
            Accepted and not used.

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
            How many regions of each image keep their label and weights.
        ignore_label=-1
            The label that the others get.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def CenterLoss(*bottoms: Any, num_output: Any = ..., center_filler: Any = ..., axis: Any = ..., **others: Any) -> Any:
    r"""Half the squared distance from each item to its class's centre, averaged over the batch.

    A centre's diff is the sum of `centre - x` over its items, divided by one more than their
    number, whatever the loss weight. As in the fork, `loss_weight` is 0 by default.

    Settings:
        num_output
            The number of classes.
        center_filler (a dict)
            What the centres start as.
        axis=1
            The first axis of the features.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def ClassMetrics(*bottoms: Any, metric: Any = ..., axis: Any = ..., ignore_label: Any = ..., **others: Any) -> Any:
    r"""Scores and labels, of items or of pixels, give the [metrics](metrics.md) that the tops name.

    `accuracy`, `macro_precision`, `macro_recall`, `macro_f1` and `mean_iou` are single numbers.
    `precision`, `recall`, `f1` and `iou` have a value for each class, and `confusion` a row.

    Settings:
        metric (one or a list)
            What each top holds. By default a top's name says it.
        axis=1
            ClassMetrics only: the axis of the classes.
        ignore_label
            ClassMetrics only: labels that do not count. By default the data layer's.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Clip(*bottoms: Any, min: Any = ..., max: Any = ..., **others: Any) -> Any:
    r"""Limits values to the range from `min` to `max`. Values at its ends get their gradient.

    Settings:
        min
            The least value of the top.
        max
            The greatest.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Concat(*bottoms: Any, axis: Any = ..., concat_dim: Any = ..., **others: Any) -> Any:
    r"""Joins bottoms that agree on every axis but `axis`.

    Settings:
        axis=1
            The axis along which the bottoms are joined.
        concat_dim=1
            The old spelling of `axis`.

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
            Unlike pairs that are further apart add no loss.
        legacy_version=False
            Use margin - d^2 in place of (margin - d)^2.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Convolution(*bottoms: Any, num_output: Any = ..., bias_term: Any = ..., pad: Any = ..., kernel_size: Any = ..., stride: Any = ..., dilation: Any = ..., pad_h: Any = ..., pad_w: Any = ..., kernel_h: Any = ..., kernel_w: Any = ..., stride_h: Any = ..., stride_w: Any = ..., group: Any = ..., weight_filler: Any = ..., bias_filler: Any = ..., engine: Any = ..., axis: Any = ..., force_nd_im2col: Any = ..., output_padding: Any = ..., cudnn_convolution_algo_seeker: Any = ..., conv_algos_override: Any = ..., **others: Any) -> Any:
    r"""Grouped, dilated convolution. Weights are (out, in / group, *kernel); one top per bottom.

    Settings:
        num_output
            The channels of the top.
        bias_term=True
            Learn a bias too.
        pad (one or a list)
            Zeros added on each side.
        kernel_size (one or a list)
            The side of the kernel: one value, or one per axis.
        stride (one or a list)
            The step of the kernel, 1 by default: one value, or one per axis.
        dilation (one or a list)
            The distance between the kernel's taps.
        pad_h=0
            With pad_w, in place of pad.
        pad_w=0
            Cells added left and right.
        kernel_h
            With kernel_w, in place of kernel_size.
        kernel_w
            The window's width.
        stride_h
            With stride_w, in place of stride.
        stride_w
            The step along the width.
        group=1
            Split the channels into this many groups that do not mix.
        weight_filler (a dict)
            What the weights start as.
        bias_filler (a dict)
            What the bias starts as.
        engine=DEFAULT (DEFAULT, CAFFE, CUDNN)
            Accepted and not used.
        axis=1
            The axis of the channels; those after it are spatial.
        force_nd_im2col=False
            Accepted and not used.
        output_padding (one or a list)
            Deconvolution only: extra output cells at the far end (Torch's `adj`); one value, or
            one per axis. It must be below the stride or the dilation.
        cudnn_convolution_algo_seeker (GET, FINDEX)
            NVCaffe's; accepted and not used.
        conv_algos_override
            NVCaffe's; accepted and not used.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def ConvolutionDepthwise(*bottoms: Any, num_output: Any = ..., bias_term: Any = ..., pad: Any = ..., kernel_size: Any = ..., stride: Any = ..., dilation: Any = ..., pad_h: Any = ..., pad_w: Any = ..., kernel_h: Any = ..., kernel_w: Any = ..., stride_h: Any = ..., stride_w: Any = ..., group: Any = ..., weight_filler: Any = ..., bias_filler: Any = ..., engine: Any = ..., axis: Any = ..., force_nd_im2col: Any = ..., output_padding: Any = ..., cudnn_convolution_algo_seeker: Any = ..., conv_algos_override: Any = ..., **others: Any) -> Any:
    r"""Convolves each channel by itself. The bottom decides `num_output` and `group`.

    Settings:
        num_output
            The channels of the top.
        bias_term=True
            Learn a bias too.
        pad (one or a list)
            Zeros added on each side.
        kernel_size (one or a list)
            The side of the kernel: one value, or one per axis.
        stride (one or a list)
            The step of the kernel, 1 by default: one value, or one per axis.
        dilation (one or a list)
            The distance between the kernel's taps.
        pad_h=0
            With pad_w, in place of pad.
        pad_w=0
            Cells added left and right.
        kernel_h
            With kernel_w, in place of kernel_size.
        kernel_w
            The window's width.
        stride_h
            With stride_w, in place of stride.
        stride_w
            The step along the width.
        group=1
            Split the channels into this many groups that do not mix.
        weight_filler (a dict)
            What the weights start as.
        bias_filler (a dict)
            What the bias starts as.
        engine=DEFAULT (DEFAULT, CAFFE, CUDNN)
            Accepted and not used.
        axis=1
            The axis of the channels; those after it are spatial.
        force_nd_im2col=False
            Accepted and not used.
        output_padding (one or a list)
            Deconvolution only: extra output cells at the far end (Torch's `adj`); one value, or
            one per axis. It must be below the stride or the dilation.
        cudnn_convolution_algo_seeker (GET, FINDEX)
            NVCaffe's; accepted and not used.
        conv_algos_override
            NVCaffe's; accepted and not used.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def ConvolutionMap(*bottoms: Any, in_channel: Any = ..., out_channel: Any = ..., num_output: Any = ..., kernel_size: Any = ..., kernel_h: Any = ..., kernel_w: Any = ..., stride: Any = ..., stride_h: Any = ..., stride_w: Any = ..., bias_term: Any = ..., weight_filler: Any = ..., bias_filler: Any = ..., **others: Any) -> Any:
    r"""A convolution in which kernel `c` joins `in_channel[c]` to `out_channel[c]`, and no others.

    Weights are (connections, height, width).

    Settings:
        in_channel (one or a list)
            Connection c joins in_channel[c] to out_channel[c].
        out_channel (one or a list)
            Pairs may repeat. An output with no connection is its bias.
        num_output
            The channels of the top; by default the largest out_channel plus 1.
        kernel_size
            The side of the window.
        kernel_h
            With kernel_w, in place of kernel_size.
        kernel_w
            The window's width.
        stride=1
            The step from one window to the next.
        stride_h
            With stride_w, in place of stride.
        stride_w
            The step along the width.
        bias_term=True
            Learn a bias too.
        weight_filler (a dict)
            What the weights start as.
        bias_filler (a dict)
            What the bias starts as.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Crop(*bottoms: Any, axis: Any = ..., offset: Any = ..., align: Any = ..., **others: Any) -> Any:
    r"""Cuts the first bottom to the size of the second on all axes from `axis` on.

    Give one `offset` for all of these axes, or one for each, or let `align` work them out.

    Settings:
        axis=2
            The first axis to cut.
        offset (one or a list)
            Where the cut starts: one value, or one per axis that is cut.
        align=False
            In place of both: cut where the two bottoms line up, going by the layers before
            them.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def CropCenter(*bottoms: Any, crop_size: Any = ..., **others: Any) -> Any:
    r"""Cuts `crop_size` cells from both ends of each axis.

    Settings:
        crop_size (one or a list)
            For each axis, the cells to cut from both ends.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Data(*bottoms: Any, source: Any = ..., batch_size: Any = ..., rand_skip: Any = ..., backend: Any = ..., scale: Any = ..., mean_file: Any = ..., crop_size: Any = ..., mirror: Any = ..., force_encoded_color: Any = ..., prefetch: Any = ..., shuffle: Any = ..., threads: Any = ..., parser_threads: Any = ..., cache: Any = ..., mean_value: Any = ..., force_color: Any = ..., force_gray: Any = ..., std_value: Any = ..., crop_pad: Any = ..., min_zoom: Any = ..., max_zoom: Any = ..., max_rotation: Any = ..., brightness: Any = ..., contrast: Any = ..., saturation: Any = ..., min_area: Any = ..., max_stretch: Any = ..., noise: Any = ..., mixup: Any = ..., use_gpu_transform: Any = ..., distort_param: Any = ..., expand_param: Any = ..., resize_param: Any = ..., crop_h: Any = ..., crop_w: Any = ..., emit_constraint: Any = ..., **others: Any) -> Any:
    r"""Images and labels from the datums of an LMDB or LevelDB, in key order unless shuffled.

    Settings:
        source
            The database's folder.
        batch_size
            The records in a batch.
        rand_skip=0
            Skip up to this many records at the start.
        backend=LEVELDB (LEVELDB, LMDB)
            If it is left out, the files tell.
        scale=1
            This and the next three are the old spelling of `transform_param`.
        mean_file
            The old place of the `transform_param` field.
        crop_size=0
            The old place of the `transform_param` field.
        mirror=False
            The old place of the `transform_param` field.
        force_encoded_color=False
            Decode encoded images to three channels.
        prefetch=4
            Batches to read ahead.
        shuffle=False
            Visit the records in a new order each epoch.
        threads
            NVCaffe's; accepted and not used.
        parser_threads
            NVCaffe's; accepted and not used.
        cache
            NVCaffe's; accepted and not used.
        mean_value (one or a list)
            One mean, or one per channel.
        force_color=False
            Decode encoded images to three channels.
        force_gray=False
            Decode encoded images to one channel.
        std_value (one or a list)
            Divide by this after the mean is subtracted: one value, or one per channel.
        crop_pad=0
            This and the fields down to mixup act in TRAIN only. Black pixels added on every
            side before the random crop, at most the image's or the crop's longer side. Without
            crop_size, that shifts the image.
        min_zoom=1
            Zoom by a factor drawn from [min_zoom, max_zoom].
        max_zoom=1
            The largest zoom. The size stays, and what is uncovered is black.
        max_rotation=0
            Rotate by up to this many degrees either way.
        brightness=0
            Colour jitter: each factor is drawn from [1 - value, 1 + value].
        contrast=0
            As brightness.
        saturation=0
            As brightness.
        min_area=1
            PictureData only: cut out between this share of the picture's area and all of it.
        max_stretch=1
            PictureData only: make what is cut out up to this many times wider or taller.
        noise=0
            PictureData only: the deviation of Gaussian noise, on the scale of 0 to 255.
        mixup=0
            PictureData only: blend each picture with another, by a share drawn from Beta(mixup,
            mixup). Train the third top with SoftLabelLoss.
        use_gpu_transform
            NVCaffe's; accepted and not used.
        distort_param (a dict)
            The fields below are SSD's, for pictures with boxes. AnnotatedData applies them in
            both phases.
        expand_param (a dict)
            Pastes the picture on a larger canvas.
        resize_param (a dict)
            Gives the picture its size.
        crop_h=0
            With crop_w, the size of a crop that need not be square.
        crop_w=0
            The width of that crop.
        emit_constraint (a dict)
            Which boxes a crop keeps.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Deconvolution(*bottoms: Any, num_output: Any = ..., bias_term: Any = ..., pad: Any = ..., kernel_size: Any = ..., stride: Any = ..., dilation: Any = ..., pad_h: Any = ..., pad_w: Any = ..., kernel_h: Any = ..., kernel_w: Any = ..., stride_h: Any = ..., stride_w: Any = ..., group: Any = ..., weight_filler: Any = ..., bias_filler: Any = ..., engine: Any = ..., axis: Any = ..., force_nd_im2col: Any = ..., output_padding: Any = ..., cudnn_convolution_algo_seeker: Any = ..., conv_algos_override: Any = ..., **others: Any) -> Any:
    r"""The transpose of a convolution. Weights are (in, out / group, *kernel).

    Settings:
        num_output
            The channels of the top.
        bias_term=True
            Learn a bias too.
        pad (one or a list)
            Zeros added on each side.
        kernel_size (one or a list)
            The side of the kernel: one value, or one per axis.
        stride (one or a list)
            The step of the kernel, 1 by default: one value, or one per axis.
        dilation (one or a list)
            The distance between the kernel's taps.
        pad_h=0
            With pad_w, in place of pad.
        pad_w=0
            Cells added left and right.
        kernel_h
            With kernel_w, in place of kernel_size.
        kernel_w
            The window's width.
        stride_h
            With stride_w, in place of stride.
        stride_w
            The step along the width.
        group=1
            Split the channels into this many groups that do not mix.
        weight_filler (a dict)
            What the weights start as.
        bias_filler (a dict)
            What the bias starts as.
        engine=DEFAULT (DEFAULT, CAFFE, CUDNN)
            Accepted and not used.
        axis=1
            The axis of the channels; those after it are spatial.
        force_nd_im2col=False
            Accepted and not used.
        output_padding (one or a list)
            Deconvolution only: extra output cells at the far end (Torch's `adj`); one value, or
            one per axis. It must be below the stride or the dilation.
        cudnn_convolution_algo_seeker (GET, FINDEX)
            NVCaffe's; accepted and not used.
        conv_algos_override
            NVCaffe's; accepted and not used.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def DeconvolutionMap(*bottoms: Any, in_channel: Any = ..., out_channel: Any = ..., num_output: Any = ..., kernel_size: Any = ..., kernel_h: Any = ..., kernel_w: Any = ..., stride: Any = ..., stride_h: Any = ..., stride_w: Any = ..., bias_term: Any = ..., weight_filler: Any = ..., bias_filler: Any = ..., **others: Any) -> Any:
    r"""A deconvolution in which kernel `c` joins `in_channel[c]` to `out_channel[c]`.

    Settings:
        in_channel (one or a list)
            Connection c joins in_channel[c] to out_channel[c].
        out_channel (one or a list)
            Pairs may repeat. An output with no connection is its bias.
        num_output
            The channels of the top; by default the largest out_channel plus 1.
        kernel_size
            The side of the window.
        kernel_h
            With kernel_w, in place of kernel_size.
        kernel_w
            The window's width.
        stride=1
            The step from one window to the next.
        stride_h
            With stride_w, in place of stride.
        stride_w
            The step along the width.
        bias_term=True
            Learn a bias too.
        weight_filler (a dict)
            What the weights start as.
        bias_filler (a dict)
            What the bias starts as.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def DepthMetrics(*bottoms: Any, metric: Any = ..., axis: Any = ..., ignore_label: Any = ..., **others: Any) -> Any:
    r"""Predicted and true log depths give the [metrics](metrics.md) that the tops name.

    They are `abs_rel`, `rmse`, `silog`, `delta1`, `delta2` and `delta3`. A pixel counts where its
    true depth is finite and the optional third bottom, the mask, is not 0.

    Settings:
        metric (one or a list)
            What each top holds. By default a top's name says it.
        axis=1
            ClassMetrics only: the axis of the classes.
        ignore_label
            ClassMetrics only: labels that do not count. By default the data layer's.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def DepthwiseConvolution(*bottoms: Any, num_output: Any = ..., bias_term: Any = ..., pad: Any = ..., kernel_size: Any = ..., stride: Any = ..., dilation: Any = ..., pad_h: Any = ..., pad_w: Any = ..., kernel_h: Any = ..., kernel_w: Any = ..., stride_h: Any = ..., stride_w: Any = ..., group: Any = ..., weight_filler: Any = ..., bias_filler: Any = ..., engine: Any = ..., axis: Any = ..., force_nd_im2col: Any = ..., output_padding: Any = ..., cudnn_convolution_algo_seeker: Any = ..., conv_algos_override: Any = ..., **others: Any) -> Any:
    r"""A Convolution whose `num_output` and `group` default to the bottom's channels.

    Settings:
        num_output
            The channels of the top.
        bias_term=True
            Learn a bias too.
        pad (one or a list)
            Zeros added on each side.
        kernel_size (one or a list)
            The side of the kernel: one value, or one per axis.
        stride (one or a list)
            The step of the kernel, 1 by default: one value, or one per axis.
        dilation (one or a list)
            The distance between the kernel's taps.
        pad_h=0
            With pad_w, in place of pad.
        pad_w=0
            Cells added left and right.
        kernel_h
            With kernel_w, in place of kernel_size.
        kernel_w
            The window's width.
        stride_h
            With stride_w, in place of stride.
        stride_w
            The step along the width.
        group=1
            Split the channels into this many groups that do not mix.
        weight_filler (a dict)
            What the weights start as.
        bias_filler (a dict)
            What the bias starts as.
        engine=DEFAULT (DEFAULT, CAFFE, CUDNN)
            Accepted and not used.
        axis=1
            The axis of the channels; those after it are spatial.
        force_nd_im2col=False
            Accepted and not used.
        output_padding (one or a list)
            Deconvolution only: extra output cells at the far end (Torch's `adj`); one value, or
            one per axis. It must be below the stride or the dilation.
        cudnn_convolution_algo_seeker (GET, FINDEX)
            NVCaffe's; accepted and not used.
        conv_algos_override
            NVCaffe's; accepted and not used.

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
            The number of classes, with the background.
        background_label_id=0
            The class that is not scored; -1 for none.
        overlap_threshold=0.5
            The least intersection over union with a true box.
        evaluate_difficult_gt=True
            If false, difficult boxes and their detections count for nothing.
        name_size_file
            A line `name height width` for each picture, in order. Overlaps are then taken in
            pixels.
        resize_param (a dict)
            With name_size_file: how the pictures were padded.
        ap_version=Integral
            "Integral", "MaxIntegral" or "11point", unless the solver has one.
        difficult_is_crowd=False
            Difficult boxes are COCO's crowds: a detection that finds no other box is excused if
            overlap_threshold of its area lies in a crowd of its class. Needs
            evaluate_difficult_gt: false.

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
            The number of classes, with the background.
        share_location=True
            One box per prior for all classes, or else one per class.
        background_label_id=0
            The class that is never reported; -1 for none.
        nms_param (a dict)
            How overlapping boxes are thinned out.
        save_output_param (a dict)
            Accepted and not used.
        code_type=CORNER (CORNER, CENTER_SIZE, CORNER_SIZE)
            What the offsets mean. MultiBoxLoss must have the same.
        keep_top_k=-1
            The most boxes to keep per image; -1 keeps all.
        variance_encoded_in_target=False
            If true, the priors' variances are not applied.
        confidence_threshold
            Consider only boxes that score above this.
        visualize=False
            Accepted and not used.
        visualize_threshold
            Accepted and not used.
        save_file
            Accepted and not used.
        clip=False
            Keep the boxes inside the image (OpenCV).
        normalized_bbox=True
            If false, corners are numbers of pixels, and a box includes its last one (OpenCV).

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Dropout(*bottoms: Any, dropout_ratio: Any = ..., scale_train: Any = ..., sample_weights_test: Any = ..., **others: Any) -> Any:
    r"""In TRAIN, zeroes a share `dropout_ratio` of the values and scales up the rest.

    With `scale_train: false`, TEST scales down instead. With `sample_weights_test`, TEST drops too.

    Settings:
        dropout_ratio=0.5
            The chance that a value is zeroed.
        scale_train=True
            If false, TRAIN does not scale up, and TEST multiplies by 1 - dropout_ratio (Faster
            R-CNN).
        sample_weights_test=False
            Drop values in TEST too (Bayesian SegNet).

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def DSSIMLoss(*bottoms: Any, kernel_size: Any = ..., sigma: Any = ..., data_range: Any = ..., k1: Any = ..., k2: Any = ..., fit_scale: Any = ..., **others: Any) -> Any:
    r"""`(1 - SSIM) / 2` of two images, averaged over the batch, the channels and all whole windows.

    An optional third bottom, the mask, multiplies both images. Where it is 0, even a NaN does no
    harm.

    Settings:
        kernel_size=11
            The side of the Gaussian window: an odd number up to 31.
        sigma=1.5
            The window's standard deviation, in pixels.
        data_range=1
            The span of the values, such as 255 for bytes.
        k1=0.01
            (k1 * data_range)^2 steadies the comparison of means.
        k2=0.03
            (k2 * data_range)^2 steadies that of variances.
        fit_scale=False
            First multiply each prediction by the factor that brings it closest to its target.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def DummyData(*bottoms: Any, data_filler: Any = ..., shape: Any = ..., num: Any = ..., channels: Any = ..., height: Any = ..., width: Any = ..., **others: Any) -> Any:
    r"""Tops from fillers. A random one draws on every pass; a constant one fills only once.

    Give one `shape` and one `data_filler` for all tops, or one for each.

    Settings:
        data_filler (a dict) (one or a list)
            One for all tops, or one per top; zeros if none is given.
        shape (a dict) (one or a list)
            One per top.
        num (one or a list)
            This and the next three are the old spelling of `shape`.
        channels (one or a list)
            The old spelling of a shape's second axis.
        height (one or a list)
            That of the third.
        width (one or a list)
            That of the fourth.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Eltwise(*bottoms: Any, operation: Any = ..., coeff: Any = ..., stable_prod_grad: Any = ..., **others: Any) -> Any:
    r"""The sum (weighted by `coeff`), product or maximum of its bottoms, or the quotient of two.

    The bottoms broadcast as in NumPy: their shapes line up at the last axis, and a size of 1 is
    repeated. So (N, C, 1, 1) gates the channels of (N, C, H, W), but (N, C) does not.

    Settings:
        operation=SUM (PROD, SUM, MAX, DIV)
            How the bottoms are combined.
        coeff (one or a list)
            For SUM: one factor per bottom.
        stable_prod_grad=True
            Accepted; the gradient of PROD never divides.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def EltwiseCompare(*bottoms: Any, relation: Any = ..., **others: Any) -> Any:
    r"""1 where the first bottom is in that `relation` to the second, else 0. Shapes broadcast.

    Settings:
        relation=EQUAL (EQUAL, NOT_EQUAL, LESS, LESS_OR_EQUAL)
            What must hold between the first bottom and the second.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def ELU(*bottoms: Any, alpha: Any = ..., **others: Any) -> Any:
    r"""`x` where it is above 0, else `alpha * (exp(x) - 1)`.

    Settings:
        alpha=1
            The top stays above -alpha.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Embed(*bottoms: Any, num_output: Any = ..., input_dim: Any = ..., bias_term: Any = ..., weight_filler: Any = ..., bias_filler: Any = ..., padding_index: Any = ..., scale_grad_by_freq: Any = ..., max_norm: Any = ..., norm_type: Any = ..., sparse_update: Any = ..., **others: Any) -> Any:
    r"""Replaces each index by that row of the weights (input_dim, num_output), plus the bias.

    Settings:
        num_output
            The length of a row.
        input_dim
            The number of rows.
        bias_term=True
            Learn a bias too.
        weight_filler (a dict)
            What the weights start as.
        bias_filler (a dict)
            What the bias starts as.
        padding_index=-1
            A row that gets no gradient; -1 for none.
        scale_grad_by_freq=False
            Divide a row's gradient by how often the row occurs in the bottom.
        max_norm=0
            Above 0, looked-up rows are shrunk to this norm, in the weights themselves.
        norm_type=2
            The exponent of that norm; inf works.
        sparse_update=False
            Let the solver update only the rows that were looked up.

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
            -1 stands for e.
        scale=1
            Multiplies the bottom.
        shift=0
            Is added after that.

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
            The axis of the first bottom that gets the size.
        like_axis
            The axis of the second bottom that has the size; by default the same as `axis`.
        method=REPEAT (REPEAT, CUT)
            REPEAT lays whole copies end to end. CUT keeps the start.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Flatten(*bottoms: Any, axis: Any = ..., end_axis: Any = ..., **others: Any) -> Any:
    r"""Merges the axes from `axis` to `end_axis` into one.

    Settings:
        axis=1
            The first axis to merge.
        end_axis=-1
            The last axis of the run.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Flip(*bottoms: Any, flip_width: Any = ..., flip_height: Any = ..., **others: Any) -> Any:
    r"""Swaps left and right, top and bottom, or both.

    Settings:
        flip_width=True
            Swap left and right.
        flip_height=False
            Swap top and bottom.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def GELU(*bottoms: Any, approximate: Any = ..., **others: Any) -> Any:
    r"""`x` times the chance that a standard normal number is below `x`.

    Settings:
        approximate=NONE (NONE, TANH)
            TANH is the form that GPT-2 was trained with.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def GroupNorm(*bottoms: Any, num_groups: Any = ..., eps: Any = ..., affine: Any = ..., bias_term: Any = ..., **others: Any) -> Any:
    r"""Gives each group of an item's channels mean 0 and variance 1, then scales and shifts them.

    Its blobs are a scale and a shift per channel, which start at 1 and 0. With a group for each
    channel, it is instance normalization.

    Settings:
        num_groups=32
            It must divide the number of channels.
        eps=1e-05
            Added to the variance.
        affine=True
            Learn a scale and a shift.
        bias_term=True
            If false, learn only the scale.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def HardSigmoid(*bottoms: Any, alpha: Any = ..., beta: Any = ..., **others: Any) -> Any:
    r"""`alpha * x + beta`, kept from 0 to 1.

    Settings:
        alpha=0.166667
            The slope. The default is PyTorch's 1/6, where ONNX has 0.2.
        beta=0.5
            The value at 0.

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
            A text file that lists the files.
        batch_size
            The records in a batch.
        shuffle=False
            Shuffle the files, and the rows within each.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def HDF5Output(*bottoms: Any, file_name: Any = ..., **others: Any) -> Any:
    r"""Writes its bottoms to the data sets `data` and `label` of a file. Each pass adds rows.

    Settings:
        file_name
            The first pass replaces it, and each later one adds rows.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def HingeLoss(*bottoms: Any, norm: Any = ..., **others: Any) -> Any:
    r"""How far the label's score is below 1 and each other score above -1, averaged over the batch.

    With `norm: L2` these distances are squared.

    Settings:
        norm=L1 (L1, L2)
            L2 squares each margin.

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
            The channels of the top.
        bias_term=True
            Learn a bias too.
        pad (one or a list)
            Zeros added on each side.
        kernel_size (one or a list)
            The side of the kernel: one value, or one per axis.
        stride (one or a list)
            The step of the kernel, 1 by default: one value, or one per axis.
        dilation (one or a list)
            The distance between the kernel's taps.
        pad_h=0
            With pad_w, in place of pad.
        pad_w=0
            Cells added left and right.
        kernel_h
            With kernel_w, in place of kernel_size.
        kernel_w
            The window's width.
        stride_h
            With stride_w, in place of stride.
        stride_w
            The step along the width.
        group=1
            Split the channels into this many groups that do not mix.
        weight_filler (a dict)
            What the weights start as.
        bias_filler (a dict)
            What the bias starts as.
        engine=DEFAULT (DEFAULT, CAFFE, CUDNN)
            Accepted and not used.
        axis=1
            The axis of the channels; those after it are spatial.
        force_nd_im2col=False
            Accepted and not used.
        output_padding (one or a list)
            Deconvolution only: extra output cells at the far end (Torch's `adj`); one value, or
            one per axis. It must be below the stride or the dilation.
        cudnn_convolution_algo_seeker (GET, FINDEX)
            NVCaffe's; accepted and not used.
        conv_algos_override
            NVCaffe's; accepted and not used.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def ImageData(*bottoms: Any, source: Any = ..., batch_size: Any = ..., rand_skip: Any = ..., shuffle: Any = ..., new_height: Any = ..., new_width: Any = ..., is_color: Any = ..., scale: Any = ..., mean_file: Any = ..., crop_size: Any = ..., mirror: Any = ..., root_folder: Any = ..., float_labels: Any = ..., label_size: Any = ..., mean_value: Any = ..., force_color: Any = ..., force_gray: Any = ..., std_value: Any = ..., crop_pad: Any = ..., min_zoom: Any = ..., max_zoom: Any = ..., max_rotation: Any = ..., brightness: Any = ..., contrast: Any = ..., saturation: Any = ..., min_area: Any = ..., max_stretch: Any = ..., noise: Any = ..., mixup: Any = ..., use_gpu_transform: Any = ..., distort_param: Any = ..., expand_param: Any = ..., resize_param: Any = ..., crop_h: Any = ..., crop_w: Any = ..., emit_constraint: Any = ..., **others: Any) -> Any:
    r"""Images and labels from a list of `file label` lines, or from a folder for each class.

    Settings:
        source
            A text file with a path and a label on each line.
        batch_size=1
            The records in a batch.
        rand_skip=0
            Skip up to this many images at the start.
        shuffle=False
            Visit the records in a new order each epoch.
        new_height=0
            With new_width, the size to resize every image to.
        new_width=0
            The width to resize to.
        is_color=True
            Read three channels, as BGR, or else one.
        scale=1
            This and the next three are the old spelling of `transform_param`.
        mean_file
            The old place of the `transform_param` field.
        crop_size=0
            The old place of the `transform_param` field.
        mirror=False
            The old place of the `transform_param` field.
        root_folder
            Put before each path.
        float_labels=False
            Accept labels that are not whole numbers.
        label_size=1
            Numbers per label; above 1 the label top is (batch, label_size).
        mean_value (one or a list)
            One mean, or one per channel.
        force_color=False
            Decode encoded images to three channels.
        force_gray=False
            Decode encoded images to one channel.
        std_value (one or a list)
            Divide by this after the mean is subtracted: one value, or one per channel.
        crop_pad=0
            This and the fields down to mixup act in TRAIN only. Black pixels added on every
            side before the random crop, at most the image's or the crop's longer side. Without
            crop_size, that shifts the image.
        min_zoom=1
            Zoom by a factor drawn from [min_zoom, max_zoom].
        max_zoom=1
            The largest zoom. The size stays, and what is uncovered is black.
        max_rotation=0
            Rotate by up to this many degrees either way.
        brightness=0
            Colour jitter: each factor is drawn from [1 - value, 1 + value].
        contrast=0
            As brightness.
        saturation=0
            As brightness.
        min_area=1
            PictureData only: cut out between this share of the picture's area and all of it.
        max_stretch=1
            PictureData only: make what is cut out up to this many times wider or taller.
        noise=0
            PictureData only: the deviation of Gaussian noise, on the scale of 0 to 255.
        mixup=0
            PictureData only: blend each picture with another, by a share drawn from Beta(mixup,
            mixup). Train the third top with SoftLabelLoss.
        use_gpu_transform
            NVCaffe's; accepted and not used.
        distort_param (a dict)
            The fields below are SSD's, for pictures with boxes. AnnotatedData applies them in
            both phases.
        expand_param (a dict)
            Pastes the picture on a larger canvas.
        resize_param (a dict)
            Gives the picture its size.
        crop_h=0
            With crop_w, the size of a crop that need not be square.
        crop_w=0
            The width of that crop.
        emit_constraint (a dict)
            Which boxes a crop keeps.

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
            The number of keys.
        num_output
            The number of outputs.
        keys_offset=0
            Is added to each key: -1 reads Torch's, which count from 1.
        normalize=False
            Use value / max(max_abs, abs(value)) + shift. The values then take no gradient.
        sparse_update=True
            Let the solver update only the rows that were looked up.
        bias_term=True
            Learn a bias too.
        weight_filler (a dict)
            What the weights start as.
        bias_filler (a dict)
            What the bias starts as.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def InfogainLoss(*bottoms: Any, source: Any = ..., axis: Any = ..., ignore_label: Any = ..., normalization: Any = ..., normalize: Any = ..., class_weight: Any = ..., label_smoothing: Any = ..., weight_by_label_freqs: Any = ..., class_weighting: Any = ..., pre_fixed_normalizer: Any = ..., balanced: Any = ..., **others: Any) -> Any:
    r"""Minus the sum over classes `c` of `H[label, c] * log(softmax(scores)[c])`.

    The matrix `H` is a third bottom, or else the BlobProto file `source`. A second top holds the
    probabilities, and passes no gradient back.

    Settings:
        source
            A .binaryproto file with the matrix, unless it is the third bottom.
        axis=1
            The axis of the classes.
        ignore_label
            Items with this label add no loss.
        normalization=VALID (FULL, VALID, BATCH_SIZE, NONE, WEIGHTED, PRE_FIXED)
            Divide by the number of labels, of those not ignored, by the batch size, by 1, or by
            the sum of the labels' class weights. R-FCN's box loss may also divide by a fixed
            number.
        normalize
            The old spelling: true is VALID, false is BATCH_SIZE.
        class_weight (one or a list)
            One weight per class, for SoftmaxWithLoss.
        label_smoothing=0
            For SoftmaxWithLoss: the share of each target that is spread evenly over all
            classes.
        weight_by_label_freqs=False
            SegNet: whether `class_weighting` applies.
        class_weighting (one or a list)
            SegNet's name for `class_weight`.
        pre_fixed_normalizer=1
            R-FCN: what PRE_FIXED divides by.
        balanced=False
            For SigmoidCrossEntropyLoss, as in HED: an item's 1s are weighted by its share of
            0s, and its 0s by its share of 1s.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def InnerProduct(*bottoms: Any, num_output: Any = ..., bias_term: Any = ..., weight_filler: Any = ..., bias_filler: Any = ..., axis: Any = ..., transpose: Any = ..., **others: Any) -> Any:
    r"""Flattens from `axis` on and multiplies by weights (out, in), or (in, out) if `transpose`.

    Settings:
        num_output
            The number of outputs.
        bias_term=True
            Learn a bias too.
        weight_filler (a dict)
            What the weights start as.
        bias_filler (a dict)
            What the bias starts as.
        axis=1
            The axes from here on are flattened into the inputs.
        transpose=False
            Store the weights as (inputs, outputs).

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Input(*bottoms: Any, shape: Any = ..., **others: Any) -> Any:
    r"""Blobs that you fill and may reshape. Give one `shape` for all tops, or one for each.

    Settings:
        shape (a dict) (one or a list)
            One for all tops, or one per top.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Interp(*bottoms: Any, height: Any = ..., width: Any = ..., zoom_factor: Any = ..., shrink_factor: Any = ..., pad_beg: Any = ..., pad_end: Any = ..., **others: Any) -> Any:
    r"""Resizes bilinearly, corner onto corner.

    The size comes from a lone factor, else from `height` and `width`, else from both factors, else
    from a second bottom.

    Settings:
        height=0
            With width, the size of the top.
        width=0
            The width of the top.
        zoom_factor=1
            A size n becomes (n - 1) * zoom_factor + 1.
        shrink_factor=1
            A size n becomes (n - 1) / shrink_factor + 1, before any zoom.
        pad_beg=0
            Zero or less: rows and columns to cut from the start of the bottom.
        pad_end=0
            Zero or less: rows and columns to cut from its end.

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
            The first axis to normalize.
        num_axes=-1
            How many axes are normalized together; -1 for all from `axis` on.
        eps=1e-05
            Added to the variance.
        affine=True
            Learn a scale and a shift.
        bias_term=True
            If false, learn only the scale.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Log(*bottoms: Any, base: Any = ..., scale: Any = ..., shift: Any = ..., **others: Any) -> Any:
    r"""The logarithm of `shift + scale * x`. A `base` of -1 stands for e.

    Settings:
        base=-1
            -1 stands for e.
        scale=1
            Multiplies the bottom.
        shift=0
            Is added after that.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def LRN(*bottoms: Any, local_size: Any = ..., alpha: Any = ..., beta: Any = ..., norm_region: Any = ..., k: Any = ..., engine: Any = ..., **others: Any) -> Any:
    r"""Divides by a power of the squares nearby, across channels or within each one.

    Settings:
        local_size=5
            The channels, or the side of the square, to average over. An even number n of
            channels runs from c - n / 2 + 1 to c + n / 2, as in cuDNN.
        alpha=1
            Multiplies the mean of the squares.
        beta=0.75
            The exponent of the divisor.
        norm_region=ACROSS_CHANNELS (ACROSS_CHANNELS, WITHIN_CHANNEL)
            Where the squares lie.
        k=1
            ACROSS_CHANNELS only; WITHIN_CHANNEL uses 1.
        engine=DEFAULT (DEFAULT, CAFFE, CUDNN)
            Accepted and not used.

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
            The size of the hidden state.
        clipping_threshold=0
            If above 0, the gradients of the gates' sums are clamped to this size.
        weight_filler (a dict)
            What the weights start as.
        bias_filler (a dict)
            What the bias starts as.
        batch_size=1
            Changes nothing: the bottom's second axis is the batch.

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
            The size of the hidden state.
        weight_filler (a dict)
            What the weights start as.
        bias_filler (a dict)
            What the bias starts as.
        debug_info=False
            Accepted and not used.
        expose_hidden=False
            Take the first state as bottoms and give the last as tops.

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
            The number of classes.
        type=SINGLE (SINGLE, DOUBLE, TRIPLE, QUADRUPLE)
            How many times the angle to the label's weights counts.
        weight_filler (a dict)
            What the weights start as.
        axis=1
            The first axis of the features.
        base=1
            Lambda is base * (1 + gamma * passes) ^ -power.
        gamma=0
            How fast lambda falls.
        power=1
            The exponent of its fall.
        iteration=0
            The passes that count as done. A resumed run takes its snapshot's number instead.
        lambda_min=0
            Lambda stops falling here.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def MatMul(*bottoms: Any, transpose_a: Any = ..., transpose_b: Any = ..., **others: Any) -> Any:
    r"""Multiplies matrices (..., M, K) by (..., K, P). Either side may be transposed first.

    The leading axes broadcast as in NumPy.

    Settings:
        transpose_a=False
            Swap the last two axes of the first bottom.
        transpose_b=False
            Swap those of the second.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def MemoryData(*bottoms: Any, batch_size: Any = ..., channels: Any = ..., height: Any = ..., width: Any = ..., **others: Any) -> Any:
    r"""Batches from the arrays given to `net.set_input_arrays`, as they are, round and round.

    Settings:
        batch_size
            The records in a batch.
        channels
            The size of a record's first axis.
        height
            That of the second.
        width
            That of the third.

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
            The loss on the offsets of a matched prior.
        conf_loss_type=SOFTMAX (SOFTMAX, LOGISTIC)
            The loss on the class scores.
        loc_weight=1
            The weight of the offsets' loss beside that of the scores.
        num_classes
            The number of classes, with the background.
        share_location=True
            One box per prior for all classes, or else one per class, which needs `mining_type:
            NONE`.
        match_type=PER_PREDICTION (BIPARTITE, PER_PREDICTION)
            BIPARTITE gives each box one prior. PER_PREDICTION adds all that reach
            overlap_threshold.
        overlap_threshold=0.5
            The intersection over union from which a prior matches a box.
        use_prior_for_matching=True
            Match the priors themselves, or else the predicted boxes.
        background_label_id=0
            The class of unmatched priors; with LOGISTIC, -1 for none.
        use_difficult_gt=True
            Learn from the boxes that are marked difficult too.
        do_neg_mining
            The old spelling, which must agree with mining_type.
        neg_pos_ratio=3
            MAX_NEGATIVE takes this many unmatched priors for each matched one.
        neg_overlap=0.5
            It takes only priors that overlap every box by less than this.
        code_type=CORNER (CORNER, CENTER_SIZE, CORNER_SIZE)
            What the offsets mean. DetectionOutput must have the same.
        encode_variance_in_target=False
            Divide the offsets' errors by the priors' variances, and not the targets.
        map_object_to_agnostic=False
            Make all objects one class.
        ignore_cross_boundary_bbox=False
            Neither match nor mine a prior that leaves the picture.
        bp_inside=False
            Learn no offset for a side that lies outside the picture.
        mining_type=MAX_NEGATIVE (NONE, MAX_NEGATIVE, HARD_EXAMPLE)
            Which priors count: all, the matched and the hardest others, or the sample_size
            hardest.
        nms_param (a dict)
            Thin out the top_k hardest priors by their overlap before mining.
        sample_size=64
            How many priors HARD_EXAMPLE takes.
        use_prior_for_nms=False
            Thin them by the priors' overlap, and not that of the predicted boxes.
        ignore_label
            Items with this label add no loss.
        normalization=VALID (FULL, VALID, BATCH_SIZE, NONE, WEIGHTED, PRE_FIXED)
            Divide by the number of labels, of those not ignored, by the batch size, by 1, or by
            the sum of the labels' class weights. R-FCN's box loss may also divide by a fixed
            number.
        normalize
            The old spelling: true is VALID, false is BATCH_SIZE.
        class_weight (one or a list)
            One weight per class, for SoftmaxWithLoss.
        label_smoothing=0
            For SoftmaxWithLoss: the share of each target that is spread evenly over all
            classes.
        weight_by_label_freqs=False
            SegNet: whether `class_weighting` applies.
        class_weighting (one or a list)
            SegNet's name for `class_weight`.
        pre_fixed_normalizer=1
            R-FCN: what PRE_FIXED divides by.
        balanced=False
            For SigmoidCrossEntropyLoss, as in HED: an item's 1s are weighted by its share of
            0s, and its 0s by its share of 1s.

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
            If false, only the mean is subtracted.
        across_channels=False
            One mean per item, instead of one per channel.
        eps=1e-09
            Added to the standard deviation.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Normalize(*bottoms: Any, across_spatial: Any = ..., scale_filler: Any = ..., channel_shared: Any = ..., eps: Any = ..., **others: Any) -> Any:
    r"""Divides by the L2 norm of each item or position, then applies a learned scale.

    Settings:
        across_spatial=True
            One norm for a whole item, or else one per position, over the channels.
        scale_filler (a dict)
            By default the constant 1.
        channel_shared=True
            One scale for all channels.
        eps=1e-10
            Added to the sum of squares.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Pad(*bottoms: Any, mode: Any = ..., pad: Any = ..., pad_top: Any = ..., pad_bottom: Any = ..., pad_left: Any = ..., pad_right: Any = ..., value: Any = ..., **others: Any) -> Any:
    r"""Pads the last two axes with a constant, the edge (REPLICATE) or a mirror image (REFLECT).

    Settings:
        mode=CONSTANT (CONSTANT, REPLICATE, REFLECT)
            Left of `a b c` come `0 0`, `a a` or `c b`. To REFLECT, an amount must be below the
            axis's size.
        pad=0
            Cells added on each side.
        pad_top
            In place of pad, above.
        pad_bottom
            In place of pad, below.
        pad_left
            In place of pad, on the left.
        pad_right
            In place of pad, on the right.
        value=0
            What CONSTANT pads with.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Parameter(*bottoms: Any, shape: Any = ..., **others: Any) -> Any:
    r"""Its top is its one learned blob, which has the given `shape` and starts at 0.

    Settings:
        shape (a dict)
            The shape of the learned top.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Permute(*bottoms: Any, order: Any = ..., **others: Any) -> Any:
    r"""Puts the axes in another `order`.

    Settings:
        order (one or a list)
            The bottom's axis for each axis of the top; those left out follow in their own
            order.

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
            What each picture comes with.
        source
            A folder, a list of files, or for DETECT also COCO's JSON.
        test_source
            What TEST reads instead of `source`.
        validation_fraction=0
            The share of `source` that TEST reads and TRAIN does not.
        split_seed=0
            Decides which samples those are. The solver's seed does not.
        batch_size
            The records in a batch.
        shuffle
            By default, in TRAIN only.
        skip_bad=False
            Leave out samples that cannot be used, instead of refusing to start.
        height
            With width, the size that pictures are resized to.
        width
            With height, that size.
        fit=STRETCH (STRETCH, COVER, PAD)
            COVER and PAD keep the aspect: one cuts off what overhangs, the other adds black.
        interpolation=BILINEAR (BILINEAR, BICUBIC)
            How pictures are resized. Maps take the nearest value.
        colors=RGB (RGB, BGR, GREY)
            The channels of the first top.
        class_name (one or a list)
            The classes, in the order of their numbers. By default the training data tells them.
        ignore_label=255
            The number in a label map for pixels that do not count.
        label_value (one or a list)
            The number that label maps have for each class, if that is not 0, 1, 2 and so on.
        depth_scale=1
            Stored depths are multiplied by this before the logarithm: 0.001 turns millimetres
            to metres.
        map_orientation (UPRIGHT, AS_STORED)
            How a map or boxes lie whose picture is turned by an EXIF tag. By default their
            sizes tell.
        first_pixel
            The number of the first pixel in XML files. By default 1, unless a corner is below
            that.
        threads
            How many threads decode. By default one for each core, up to 8.
        cache_mb=64
            A set that takes at most this many MiB when decoded is kept in memory.
        scale=1
            Multiply by this, last of all.
        mirror=False
            Flip half of the images left to right: in TEST too, except in PictureData.
        crop_size=0
            The side of a square crop: at random in TRAIN, from the centre in TEST.
        mean_file
            A mean image of the records' size, as .binaryproto or .npy. Not in PictureData.
        mean_value (one or a list)
            One mean, or one per channel.
        force_color=False
            Decode encoded images to three channels.
        force_gray=False
            Decode encoded images to one channel.
        std_value (one or a list)
            Divide by this after the mean is subtracted: one value, or one per channel.
        crop_pad=0
            This and the fields down to mixup act in TRAIN only. Black pixels added on every
            side before the random crop, at most the image's or the crop's longer side. Without
            crop_size, that shifts the image.
        min_zoom=1
            Zoom by a factor drawn from [min_zoom, max_zoom].
        max_zoom=1
            The largest zoom. The size stays, and what is uncovered is black.
        max_rotation=0
            Rotate by up to this many degrees either way.
        brightness=0
            Colour jitter: each factor is drawn from [1 - value, 1 + value].
        contrast=0
            As brightness.
        saturation=0
            As brightness.
        min_area=1
            PictureData only: cut out between this share of the picture's area and all of it.
        max_stretch=1
            PictureData only: make what is cut out up to this many times wider or taller.
        noise=0
            PictureData only: the deviation of Gaussian noise, on the scale of 0 to 255.
        mixup=0
            PictureData only: blend each picture with another, by a share drawn from Beta(mixup,
            mixup). Train the third top with SoftLabelLoss.
        use_gpu_transform
            NVCaffe's; accepted and not used.
        distort_param (a dict)
            The fields below are SSD's, for pictures with boxes. AnnotatedData applies them in
            both phases.
        expand_param (a dict)
            Pastes the picture on a larger canvas.
        resize_param (a dict)
            Gives the picture its size.
        crop_h=0
            With crop_w, the size of a crop that need not be square.
        crop_w=0
            The width of that crop.
        emit_constraint (a dict)
            Which boxes a crop keeps.
        batch_sampler (a dict) (one or a list)
            The picture is cropped to one of the windows that these keep.
        label_map_file
            A LabelMap, which names the classes for `evaluate` and `predict`.
        anno_type (BBOX)
            Replaces each record's own type.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Pooling(*bottoms: Any, pool: Any = ..., pad: Any = ..., pad_h: Any = ..., pad_w: Any = ..., kernel_size: Any = ..., kernel_h: Any = ..., kernel_w: Any = ..., stride: Any = ..., stride_h: Any = ..., stride_w: Any = ..., engine: Any = ..., global_pooling: Any = ..., round_mode: Any = ..., kernel_d: Any = ..., stride_d: Any = ..., pad_d: Any = ..., count_padding: Any = ..., ceil_mode: Any = ..., **others: Any) -> Any:
    r"""The maximum, the average or a random draw of each window.

    With MAX, a second top holds the winners' places. STOCHASTIC draws a value with a chance in
    proportion to it, and gives the expected draw in TEST.

    Settings:
        pool=MAX (MAX, AVE, STOCHASTIC)
            What a window gives.
        pad=0
            Cells added on each side.
        pad_h=0
            With pad_w, in place of pad.
        pad_w=0
            Cells added left and right.
        kernel_size
            The side of the window.
        kernel_h
            With kernel_w, in place of kernel_size.
        kernel_w
            The window's width.
        stride=1
            The step from one window to the next.
        stride_h
            With stride_w, in place of stride.
        stride_w
            The step along the width.
        engine=DEFAULT (DEFAULT, CAFFE, CUDNN)
            Accepted and not used.
        global_pooling=False
            One window that covers the whole bottom.
        round_mode=CEIL (CEIL, FLOOR)
            How the size of the top is rounded.
        kernel_d
            The depth axis of a five-axis bottom.
        stride_d
            The step along that axis.
        pad_d=0
            Cells added at both of its ends.
        count_padding=True
            For AVE: if false, a window's sum is divided by the number of its cells inside the
            bottom.
        ceil_mode=True
            The forks' spelling of round_mode: false is FLOOR.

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
            The exponent.
        scale=1
            Multiplies the bottom.
        shift=0
            Is added before the power is taken.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def PReLU(*bottoms: Any, filler: Any = ..., channel_shared: Any = ..., **others: Any) -> Any:
    r"""`x` where it is above 0, else `slope * x`. Its blob holds a slope per channel.

    With `channel_shared` there is one slope, of shape (). Without a `filler`, slopes start at 0.25.

    Settings:
        filler (a dict)
            By default the constant 0.25.
        channel_shared=False
            One slope for all channels.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def PriorBox(*bottoms: Any, min_size: Any = ..., max_size: Any = ..., aspect_ratio: Any = ..., flip: Any = ..., clip: Any = ..., variance: Any = ..., img_size: Any = ..., img_h: Any = ..., img_w: Any = ..., step: Any = ..., step_h: Any = ..., step_w: Any = ..., offset: Any = ..., offset_h: Any = ..., offset_w: Any = ..., width: Any = ..., height: Any = ..., face_boxes: Any = ..., **others: Any) -> Any:
    r"""Boxes around each cell of a feature map, as fractions of an image.

    The top is (1, 2, 4 * boxes): their corners (left, top, right, bottom), then their variances.

    Settings:
        min_size (one or a list)
            Each gives a square box, and one box per aspect ratio.
        max_size (one or a list)
            One per min_size, or none. Each adds a square of side sqrt(min_size * max_size).
        aspect_ratio (one or a list)
            Width over height.
        flip=True
            Also use the inverse of each aspect ratio.
        clip=False
            Keep the boxes inside the image.
        variance (one or a list)
            One value or four, which scale the predicted offsets; 0.1 if none is given.
        img_size
            The size of the image; by default that of the second bottom.
        img_h
            With img_w, in place of img_size.
        img_w
            The image's width.
        step
            The distance between centres; by default the image's size over the feature map's.
        step_h
            With step_w, in place of step.
        step_w
            The distance along the width.
        offset=0.5
            Where a centre lies within its cell.
        offset_h (one or a list)
            In place of offset: each box is repeated at every pair of these (OpenCV).
        offset_w (one or a list)
            The other half of each pair.
        width (one or a list)
            In place of the sizes and aspect ratios: one box per pair of these (OpenCV).
        height (one or a list)
            The other half of each pair.
        face_boxes
            As in FaceBoxes: a min_size of 32 gives 16 squares and one of 64 gives 4, and each
            square of a min_size is a pixel smaller. If this is not set, the number of predicted
            boxes decides.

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
            The distance between anchors, in pixels.
        base_size=16
            The side of a square anchor of scale 1.
        min_size=16
            Accepted and not used, as in OpenCV.
        ratio (one or a list)
            Height over width. There is an anchor for each ratio at each scale.
        scale (one or a list)
            The anchors' sizes, as multiples of base_size.
        pre_nms_topn=6000
            How many of the best boxes go into the suppression.
        post_nms_topn=300
            How many regions come out.
        nms_thresh=0.7
            A box is dropped if it overlaps a better one by more than this.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def PSROIPooling(*bottoms: Any, spatial_scale: Any = ..., output_dim: Any = ..., group_size: Any = ..., **others: Any) -> Any:
    r"""The average of each bin of each region, from channels that belong to that bin.

    Settings:
        spatial_scale
            From the regions' coordinates to the feature map's.
        output_dim
            The channels of the top. The bottom has output_dim * group_size^2.
        group_size
            The height and width of the top.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Python(*bottoms: Any, module: Any = ..., layer: Any = ..., param_str: Any = ..., share_in_parallel: Any = ..., settings: Any = ..., **others: Any) -> Any:
    r"""An instance of the class `layer` in the module `module`, which is a `caffelike.Layer` or
    a fast layer.

    The module is looked for on Python's path, then beside the net file.

    Settings:
        module
            The module to import.
        layer
            The name of the class in it.
        param_str
            Any text, which the layer finds as `self.param_str`.
        share_in_parallel=False
            Accepted and not used.
        settings
            For a fast layer: a block of the settings that its class declares.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Reduction(*bottoms: Any, operation: Any = ..., axis: Any = ..., coeff: Any = ..., axes: Any = ..., keep_dims: Any = ..., **others: Any) -> Any:
    r"""`coeff` times the sum, mean, absolute sum, sum of squares or maximum over some axes.

    Those are `axes`, or else all from `axis` on. Equal maxima share the gradient.

    Settings:
        operation=SUM (SUM, ASUM, SUMSQ, MEAN, MAX)
            ASUM sums the magnitudes, and SUMSQ the squares.
        axis=0
            The first axis to reduce.
        coeff=1
            Multiplies the result.
        axes (one or a list)
            The axes to reduce, in the place of all from `axis` on.
        keep_dims=False
            Leave the reduced axes in the top, with size 1.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def RegressionMetrics(*bottoms: Any, metric: Any = ..., axis: Any = ..., ignore_label: Any = ..., **others: Any) -> Any:
    r"""Predicted and true numbers give the [metrics](metrics.md) that the tops name.

    They are `rmse`, `mae` and `r2`. If an item has several numbers, each is scored by itself and
    the scores are averaged. A true value that is not finite does not count.

    Settings:
        metric (one or a list)
            What each top holds. By default a top's name says it.
        axis=1
            ClassMetrics only: the axis of the classes.
        ignore_label
            ClassMetrics only: labels that do not count. By default the data layer's.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def ReLU(*bottoms: Any, negative_slope: Any = ..., engine: Any = ..., **others: Any) -> Any:
    r"""`x` where it is above 0, else `negative_slope * x`.

    Settings:
        negative_slope=0
            The factor for values below zero.
        engine=DEFAULT (DEFAULT, CAFFE, CUDNN)
            Accepted and not used.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def ReLU6(*bottoms: Any, negative_slope: Any = ..., engine: Any = ..., **others: Any) -> Any:
    r"""A ReLU that stops at 6.

    Settings:
        negative_slope=0
            The factor for values below zero.
        engine=DEFAULT (DEFAULT, CAFFE, CUDNN)
            Accepted and not used.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Reshape(*bottoms: Any, shape: Any = ..., axis: Any = ..., num_axes: Any = ..., **others: Any) -> Any:
    r"""Replaces `num_axes` axes, from `axis` on, by `shape`.

    In `shape`, 0 copies the bottom's size at that place and one -1 stands for what is left over.

    Settings:
        shape (a dict)
            0 copies the bottom's axis, and one -1 takes what is left.
        axis=0
            The first axis that `shape` replaces.
        num_axes=-1
            How many axes it replaces; -1 for all the rest.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Resize(*bottoms: Any, mode: Any = ..., size: Any = ..., scale_factor: Any = ..., align_corners: Any = ..., coordinates: Any = ..., rounding: Any = ..., **others: Any) -> Any:
    r"""Resizes the axes after the channels, as PyTorch's `interpolate` does without antialiasing.

    The new size comes from `size`, from `scale_factor`, or from a second bottom. `coordinates` and
    `rounding` are for models from ONNX, and mean what they mean there.

    Settings:
        mode=NEAREST (NEAREST, BILINEAR, BICUBIC)
            Each works on any number of axes.
        size (one or a list)
            The new size: one value for all axes after the channels, or one for each.
        scale_factor (one or a list)
            Multiplies the size, which is then rounded down. One value, or one for each axis.
        align_corners=False
            Put the first and last cells' centres on each other, rather than the outer edges.
        coordinates (HALF_PIXEL, ASYMMETRIC, ALIGN_CORNERS, PYTORCH_HALF_PIXEL)
            Where a cell of the top lies in the bottom. By default ASYMMETRIC for NEAREST, else
            HALF_PIXEL.
        rounding=FLOOR (FLOOR, CEIL, ROUND_PREFER_FLOOR, ROUND_PREFER_CEIL)
            How NEAREST gets from there to a cell.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Reverse(*bottoms: Any, axis: Any = ..., **others: Any) -> Any:
    r"""Reverses one axis, by default the first, which in a sequence is time.

    Settings:
        axis=0
            The axis to reverse.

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
            The size of the hidden state.
        weight_filler (a dict)
            What the weights start as.
        bias_filler (a dict)
            What the bias starts as.
        debug_info=False
            Accepted and not used.
        expose_hidden=False
            Take the first state as bottoms and give the last as tops.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def ROIAlign(*bottoms: Any, pooled_h: Any = ..., pooled_w: Any = ..., spatial_scale: Any = ..., pad_ratio: Any = ..., **others: Any) -> Any:
    r"""Bilinear samples at the corners of each region's bins: `pooled_h + 1` by `pooled_w + 1`.

    The second bottom has a row (image, left, top, right, bottom) for each region. Points outside
    the features give 0, as do empty regions.

    Settings:
        pooled_h=0
            The rows of bins in a region.
        pooled_w=0
            The columns of bins.
        spatial_scale=1
            From the regions' coordinates to the feature map's.
        pad_ratio=0
            For ROIAlign: each side of a region moves out by this share of its size.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def ROIPooling(*bottoms: Any, pooled_h: Any = ..., pooled_w: Any = ..., spatial_scale: Any = ..., pad_ratio: Any = ..., **others: Any) -> Any:
    r"""The maximum of each bin of each region.

    Settings:
        pooled_h=0
            The rows of bins in a region.
        pooled_w=0
            The columns of bins.
        spatial_scale=1
            From the regions' coordinates to the feature map's.
        pad_ratio=0
            For ROIAlign: each side of a region moves out by this share of its size.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def RowConvolution(*bottoms: Any, kernel_size: Any = ..., stride: Any = ..., pad: Any = ..., feature_first: Any = ..., bias_term: Any = ..., weight_filler: Any = ..., bias_filler: Any = ..., **others: Any) -> Any:
    r"""Convolves each feature over time with a kernel of its own. Weights are (F, 1, kernel).

    Settings:
        kernel_size
            The steps of time in a window.
        stride=1
            The step from one window to the next.
        pad=0
            Zeros added at both ends of time.
        feature_first=False
            The bottom is ([N,] F, T), and not ([N,] T, F).
        bias_term=True
            Learn a bias too.
        weight_filler (a dict)
            What the weights start as.
        bias_filler (a dict)
            What the bias starts as.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Scale(*bottoms: Any, axis: Any = ..., num_axes: Any = ..., filler: Any = ..., bias_term: Any = ..., bias_filler: Any = ..., **others: Any) -> Any:
    r"""Multiplies by a learned blob, or a second bottom, and may add a learned bias.

    Settings:
        axis=1
            The first axis that the scale lines up with.
        num_axes=1
            How many axes a learned scale has; -1 for all from `axis` on.
        filler (a dict)
            By default the constant 1.
        bias_term=False
            Learn a bias too.
        bias_filler (a dict)
            What the bias starts as.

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
            0 gives the mean squared error, and 1 ignores a sample's scale altogether.
        clip_gradient
            Clamps each entry of the gradient, after the loss weight.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def ShuffleChannel(*bottoms: Any, group: Any = ..., **others: Any) -> Any:
    r"""Interleaves `group` equal runs of channels.

    Settings:
        group=1
            The number of groups that are interleaved.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Sigmoid(*bottoms: Any, engine: Any = ..., **others: Any) -> Any:
    r"""`1 / (1 + exp(-x))`.

    Settings:
        engine=DEFAULT (DEFAULT, CAFFE, CUDNN)
            Accepted and not used.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def SigmoidCrossEntropyLoss(*bottoms: Any, ignore_label: Any = ..., normalization: Any = ..., normalize: Any = ..., class_weight: Any = ..., label_smoothing: Any = ..., weight_by_label_freqs: Any = ..., class_weighting: Any = ..., pre_fixed_normalizer: Any = ..., balanced: Any = ..., **others: Any) -> Any:
    r"""The cross-entropy between the sigmoid of each score and its target, from 0 to 1.

    Unless `normalization` says otherwise, the sum is divided by the batch size.
    `balanced` gives HED's loss, in which targets other than 0 and 1 do not count.

    Settings:
        ignore_label
            Items with this label add no loss.
        normalization=VALID (FULL, VALID, BATCH_SIZE, NONE, WEIGHTED, PRE_FIXED)
            Divide by the number of labels, of those not ignored, by the batch size, by 1, or by
            the sum of the labels' class weights. R-FCN's box loss may also divide by a fixed
            number.
        normalize
            The old spelling: true is VALID, false is BATCH_SIZE.
        class_weight (one or a list)
            One weight per class, for SoftmaxWithLoss.
        label_smoothing=0
            For SoftmaxWithLoss: the share of each target that is spread evenly over all
            classes.
        weight_by_label_freqs=False
            SegNet: whether `class_weighting` applies.
        class_weighting (one or a list)
            SegNet's name for `class_weight`.
        pre_fixed_normalizer=1
            R-FCN: what PRE_FIXED divides by.
        balanced=False
            For SigmoidCrossEntropyLoss, as in HED: an item's 1s are weighted by its share of
            0s, and its 0s by its share of 1s.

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
            The axis to cut along.
        slice_point (one or a list)
            Where each top after the first starts; by default the parts are equal.
        slice_dim=1
            The old spelling of `axis`.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def SmoothL1Loss(*bottoms: Any, sigma: Any = ..., **others: Any) -> Any:
    r"""Quadratic in small differences and linear in large ones, averaged over the batch.

    A third bottom weights the differences, and a fourth weights the losses. With a second top or a
    `loss_param`, it is R-FCN's layer of this name: see SmoothL1LossOHEM.

    Settings:
        sigma=1
            The loss turns linear at 1 / sigma^2.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def SmoothL1LossOHEM(*bottoms: Any, ignore_label: Any = ..., normalization: Any = ..., normalize: Any = ..., class_weight: Any = ..., label_smoothing: Any = ..., weight_by_label_freqs: Any = ..., class_weighting: Any = ..., pre_fixed_normalizer: Any = ..., balanced: Any = ..., **others: Any) -> Any:
    r"""The smooth L1 loss of `weights * (x - target)`, averaged over the batch and the positions.

    A second top (N, 1, H, W) holds each position's loss, and passes no gradient back. As in the
    fork, the gradient is not multiplied by the weights again, and `loss_weight` is 0 by default.

    Settings:
        ignore_label
            Items with this label add no loss.
        normalization=VALID (FULL, VALID, BATCH_SIZE, NONE, WEIGHTED, PRE_FIXED)
            Divide by the number of labels, of those not ignored, by the batch size, by 1, or by
            the sum of the labels' class weights. R-FCN's box loss may also divide by a fixed
            number.
        normalize
            The old spelling: true is VALID, false is BATCH_SIZE.
        class_weight (one or a list)
            One weight per class, for SoftmaxWithLoss.
        label_smoothing=0
            For SoftmaxWithLoss: the share of each target that is spread evenly over all
            classes.
        weight_by_label_freqs=False
            SegNet: whether `class_weighting` applies.
        class_weighting (one or a list)
            SegNet's name for `class_weight`.
        pre_fixed_normalizer=1
            R-FCN: what PRE_FIXED divides by.
        balanced=False
            For SigmoidCrossEntropyLoss, as in HED: an item's 1s are weighted by its share of
            0s, and its 0s by its share of 1s.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def SoftLabelLoss(*bottoms: Any, ignore_label: Any = ..., normalization: Any = ..., normalize: Any = ..., class_weight: Any = ..., label_smoothing: Any = ..., weight_by_label_freqs: Any = ..., class_weighting: Any = ..., pre_fixed_normalizer: Any = ..., balanced: Any = ..., engine: Any = ..., axis: Any = ..., **others: Any) -> Any:
    r"""The mean of `-sum(share * log(softmax(score)))`. Both bottoms have one shape.

    Of `loss_param` it takes `label_smoothing`.

    Settings:
        ignore_label
            Items with this label add no loss.
        normalization=VALID (FULL, VALID, BATCH_SIZE, NONE, WEIGHTED, PRE_FIXED)
            Divide by the number of labels, of those not ignored, by the batch size, by 1, or by
            the sum of the labels' class weights. R-FCN's box loss may also divide by a fixed
            number.
        normalize
            The old spelling: true is VALID, false is BATCH_SIZE.
        class_weight (one or a list)
            One weight per class, for SoftmaxWithLoss.
        label_smoothing=0
            For SoftmaxWithLoss: the share of each target that is spread evenly over all
            classes.
        weight_by_label_freqs=False
            SegNet: whether `class_weighting` applies.
        class_weighting (one or a list)
            SegNet's name for `class_weight`.
        pre_fixed_normalizer=1
            R-FCN: what PRE_FIXED divides by.
        balanced=False
            For SigmoidCrossEntropyLoss, as in HED: an item's 1s are weighted by its share of
            0s, and its 0s by its share of 1s.
        engine=DEFAULT (DEFAULT, CAFFE, CUDNN)
            Accepted and not used.
        axis=1
            The axis of the classes.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Softmax(*bottoms: Any, engine: Any = ..., axis: Any = ..., **others: Any) -> Any:
    r"""Turns scores into probabilities along `axis`.

    Settings:
        engine=DEFAULT (DEFAULT, CAFFE, CUDNN)
            Accepted and not used.
        axis=1
            The axis of the classes.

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
            Items with this label add no loss.
        normalization=VALID (FULL, VALID, BATCH_SIZE, NONE, WEIGHTED, PRE_FIXED)
            Divide by the number of labels, of those not ignored, by the batch size, by 1, or by
            the sum of the labels' class weights. R-FCN's box loss may also divide by a fixed
            number.
        normalize
            The old spelling: true is VALID, false is BATCH_SIZE.
        class_weight (one or a list)
            One weight per class, for SoftmaxWithLoss.
        label_smoothing=0
            For SoftmaxWithLoss: the share of each target that is spread evenly over all
            classes.
        weight_by_label_freqs=False
            SegNet: whether `class_weighting` applies.
        class_weighting (one or a list)
            SegNet's name for `class_weight`.
        pre_fixed_normalizer=1
            R-FCN: what PRE_FIXED divides by.
        balanced=False
            For SigmoidCrossEntropyLoss, as in HED: an item's 1s are weighted by its share of
            0s, and its 0s by its share of 1s.
        engine=DEFAULT (DEFAULT, CAFFE, CUDNN)
            Accepted and not used.
        axis=1
            The axis of the classes.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def SoftmaxWithLossOHEM(*bottoms: Any, ignore_label: Any = ..., normalization: Any = ..., normalize: Any = ..., class_weight: Any = ..., label_smoothing: Any = ..., weight_by_label_freqs: Any = ..., class_weighting: Any = ..., pre_fixed_normalizer: Any = ..., balanced: Any = ..., engine: Any = ..., axis: Any = ..., **others: Any) -> Any:
    r"""SoftmaxWithLoss. The fork added this name for the third top, with each label's cost.

    Settings:
        ignore_label
            Items with this label add no loss.
        normalization=VALID (FULL, VALID, BATCH_SIZE, NONE, WEIGHTED, PRE_FIXED)
            Divide by the number of labels, of those not ignored, by the batch size, by 1, or by
            the sum of the labels' class weights. R-FCN's box loss may also divide by a fixed
            number.
        normalize
            The old spelling: true is VALID, false is BATCH_SIZE.
        class_weight (one or a list)
            One weight per class, for SoftmaxWithLoss.
        label_smoothing=0
            For SoftmaxWithLoss: the share of each target that is spread evenly over all
            classes.
        weight_by_label_freqs=False
            SegNet: whether `class_weighting` applies.
        class_weighting (one or a list)
            SegNet's name for `class_weight`.
        pre_fixed_normalizer=1
            R-FCN: what PRE_FIXED divides by.
        balanced=False
            For SigmoidCrossEntropyLoss, as in HED: an item's 1s are weighted by its share of
            0s, and its 0s by its share of 1s.
        engine=DEFAULT (DEFAULT, CAFFE, CUDNN)
            Accepted and not used.
        axis=1
            The axis of the classes.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def SparseLinear(*bottoms: Any, input_dim: Any = ..., num_output: Any = ..., batch_size: Any = ..., sparse_update: Any = ..., bias_term: Any = ..., weight_filler: Any = ..., bias_filler: Any = ..., **others: Any) -> Any:
    r"""InnerProduct on rows of (sample, column, value), or on (N, entries, 2) of (column, value).

    An entry whose value is 0 is padding. Weights are (num_output, input_dim).

    Settings:
        input_dim
            The number of columns.
        num_output
            The number of outputs.
        batch_size
            The number of samples, for a bottom of rows (sample, column, value).
        sparse_update=True
            Let the solver update only the rows that were looked up.
        bias_term=True
            Learn a bias too.
        weight_filler (a dict)
            What the weights start as.
        bias_filler (a dict)
            What the bias starts as.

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
            The number of levels; level n has 2^n by 2^n bins.
        pool=MAX (MAX, AVE, STOCHASTIC)
            What a bin gives.
        engine=DEFAULT (DEFAULT, CAFFE, CUDNN)
            Accepted and not used.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def StochasticDepth(*bottoms: Any, drop_ratio: Any = ..., **others: Any) -> Any:
    r"""In TRAIN, zeroes whole items with the chance `drop_ratio`, and scales up the others.

    It belongs at the end of a residual branch, before the sum. In TEST it does nothing.

    Settings:
        drop_ratio=0.1
            The chance that an item is dropped.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def StridedSlice(*bottoms: Any, range: Any = ..., **others: Any) -> Any:
    r"""Keeps `x[start:stop:step]` along the `axis` of each `range`, with Python's meanings.

    Settings:
        range (a dict) (one or a list)
            One for each axis that is cut.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def SubSampling(*bottoms: Any, kernel_size: Any = ..., kernel_h: Any = ..., kernel_w: Any = ..., stride: Any = ..., stride_h: Any = ..., stride_w: Any = ..., bias_term: Any = ..., weight_filler: Any = ..., bias_filler: Any = ..., **others: Any) -> Any:
    r"""The sum of each window, times its channel's weight, plus its channel's bias.

    Settings:
        kernel_size
            The side of the window.
        kernel_h
            With kernel_w, in place of kernel_size.
        kernel_w
            The window's width.
        stride=1
            The step from one window to the next.
        stride_h
            With stride_w, in place of stride.
        stride_w
            The step along the width.
        bias_term=True
            Learn a bias too.
        weight_filler (a dict)
            What the weights start as.
        bias_filler (a dict)
            What the bias starts as.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Swish(*bottoms: Any, beta: Any = ..., **others: Any) -> Any:
    r"""`x * sigmoid(beta * x)`.

    Settings:
        beta=1
            Multiplies the bottom inside the sigmoid.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def TableData(*bottoms: Any, task: Any = ..., source: Any = ..., test_source: Any = ..., validation_fraction: Any = ..., split_seed: Any = ..., batch_size: Any = ..., shuffle: Any = ..., skip_bad: Any = ..., target: Any = ..., ignore: Any = ..., numeric: Any = ..., categorical: Any = ..., class_name: Any = ..., missing: Any = ..., delimiter: Any = ..., decimal: Any = ..., header_line: Any = ..., **others: Any) -> Any:
    r"""The rows of a table as (N, inputs), and its `target` column.

    That is a class number (N), or a number (N, 1) that is scaled to mean 0 and deviation 1.

    Settings:
        task (CLASSIFY, REGRESS)
            By default the target's cells tell.
        source
            A CSV or TSV file.
        test_source
            What TEST reads instead of `source`.
        validation_fraction=0
            The share of `source` that TEST reads and TRAIN does not.
        split_seed=0
            Decides which rows those are. The solver's seed does not.
        batch_size
            The records in a batch.
        shuffle
            By default, in TRAIN only.
        skip_bad=False
            Leave out rows that cannot be used, instead of refusing to start.
        target
            The column to predict.
        ignore (one or a list)
            Columns to leave out.
        numeric (one or a list)
            Columns to read as numbers, whatever they look like. Other cells in them count as
            empty.
        categorical (one or a list)
            Columns to read as categories, whatever they look like.
        class_name (one or a list)
            The classes, in the order of their numbers. By default the training data tells them.
        missing (one or a list)
            Further words that stand for an empty cell.
        delimiter
            The character between cells. By default the file tells it, as it does the next two.
        decimal
            The decimal mark: "." or ",".
        header_line
            The line that names the columns, counted from 1.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def TanH(*bottoms: Any, engine: Any = ..., **others: Any) -> Any:
    r"""The hyperbolic tangent.

    Settings:
        engine=DEFAULT (DEFAULT, CAFFE, CUDNN)
            Accepted and not used.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Threshold(*bottoms: Any, threshold: Any = ..., **others: Any) -> Any:
    r"""1 where `x` is above `threshold`, else 0. Its gradient is 0.

    Settings:
        threshold=0
            Values above it give 1.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def ThresholdedReLU(*bottoms: Any, threshold: Any = ..., value: Any = ..., **others: Any) -> Any:
    r"""`value` where `x` is at most `threshold`, else `x`.

    Settings:
        threshold=1e-06
            Values above it pass.
        value=0
            What the others become.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Tile(*bottoms: Any, axis: Any = ..., tiles: Any = ..., **others: Any) -> Any:
    r"""Lays `tiles` copies of its bottom end to end along `axis`.

    Settings:
        axis=1
            The axis along which the copies lie.
        tiles
            The number of copies.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Transpose(*bottoms: Any, dim: Any = ..., **others: Any) -> Any:
    r"""Puts the axes in the order of `dim`, which names them all.

    Settings:
        dim (one or a list)
            The bottom's axis for each axis of the top.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Unary(*bottoms: Any, function: Any = ..., **others: Any) -> Any:
    r"""Applies a `function` to each value. Those that rise in steps have the gradient 0.

    Settings:
        function (ERF, SIN, COS, FLOOR, CEIL, TRUNC, ROUND, SIGN)
            It must be given. TRUNC rounds toward 0, and ROUND takes halves to the even number.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def Upsample(*bottoms: Any, scale: Any = ..., scale_h: Any = ..., scale_w: Any = ..., pad_out_h: Any = ..., pad_out_w: Any = ..., upsample_h: Any = ..., upsample_w: Any = ..., **others: Any) -> Any:
    r"""Repeats each value (Darknet), or puts it where a MAX Pooling's mask says (SegNet).

    Settings:
        scale=2
            A whole number. Without a mask the default is 1.
        scale_h
            With scale_w, in place of scale.
        scale_w
            The factor of the width.
        pad_out_h=False
            With a mask: one row less, to undo the pooling of an odd height.
        pad_out_w=False
            With a mask: one column less.
        upsample_h
            With a mask: the size of the top, in place of a scale. Without one, the scale
            decides.
        upsample_w
            The width of that size.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """

def WindowData(*bottoms: Any, source: Any = ..., scale: Any = ..., mean_file: Any = ..., batch_size: Any = ..., crop_size: Any = ..., mirror: Any = ..., fg_threshold: Any = ..., bg_threshold: Any = ..., fg_fraction: Any = ..., context_pad: Any = ..., crop_mode: Any = ..., cache_images: Any = ..., root_folder: Any = ..., mean_value: Any = ..., force_color: Any = ..., force_gray: Any = ..., std_value: Any = ..., crop_pad: Any = ..., min_zoom: Any = ..., max_zoom: Any = ..., max_rotation: Any = ..., brightness: Any = ..., contrast: Any = ..., saturation: Any = ..., min_area: Any = ..., max_stretch: Any = ..., noise: Any = ..., mixup: Any = ..., use_gpu_transform: Any = ..., distort_param: Any = ..., expand_param: Any = ..., resize_param: Any = ..., crop_h: Any = ..., crop_w: Any = ..., emit_constraint: Any = ..., **others: Any) -> Any:
    r"""Random windows of images, warped to `crop_size`: background ones first, then foreground.

    Settings:
        source
            The text file that lists the images and their windows.
        scale=1
            The old place of the `transform_param` field.
        mean_file
            The old place of the `transform_param` field.
        batch_size
            The records in a batch.
        crop_size=0
            The old place of the `transform_param` field.
        mirror=False
            The old place of the `transform_param` field.
        fg_threshold=0.5
            A window that overlaps an object at least this much is foreground.
        bg_threshold=0.5
            One that overlaps less than this is background.
        fg_fraction=0.25
            The share of foreground in a batch.
        context_pad=0
            Pixels of context around each window.
        crop_mode=warp
            warp, or square to widen the window to a square first.
        cache_images=False
            Accepted and not used.
        root_folder
            Put before each path.
        mean_value (one or a list)
            One mean, or one per channel.
        force_color=False
            Decode encoded images to three channels.
        force_gray=False
            Decode encoded images to one channel.
        std_value (one or a list)
            Divide by this after the mean is subtracted: one value, or one per channel.
        crop_pad=0
            This and the fields down to mixup act in TRAIN only. Black pixels added on every
            side before the random crop, at most the image's or the crop's longer side. Without
            crop_size, that shifts the image.
        min_zoom=1
            Zoom by a factor drawn from [min_zoom, max_zoom].
        max_zoom=1
            The largest zoom. The size stays, and what is uncovered is black.
        max_rotation=0
            Rotate by up to this many degrees either way.
        brightness=0
            Colour jitter: each factor is drawn from [1 - value, 1 + value].
        contrast=0
            As brightness.
        saturation=0
            As brightness.
        min_area=1
            PictureData only: cut out between this share of the picture's area and all of it.
        max_stretch=1
            PictureData only: make what is cut out up to this many times wider or taller.
        noise=0
            PictureData only: the deviation of Gaussian noise, on the scale of 0 to 255.
        mixup=0
            PictureData only: blend each picture with another, by a share drawn from Beta(mixup,
            mixup). Train the third top with SoftLabelLoss.
        use_gpu_transform
            NVCaffe's; accepted and not used.
        distort_param (a dict)
            The fields below are SSD's, for pictures with boxes. AnnotatedData applies them in
            both phases.
        expand_param (a dict)
            Pastes the picture on a larger canvas.
        resize_param (a dict)
            Gives the picture its size.
        crop_h=0
            With crop_w, the size of a crop that need not be square.
        crop_w=0
            The width of that crop.
        emit_constraint (a dict)
            Which boxes a crop keeps.

    Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
    block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms.
    """
