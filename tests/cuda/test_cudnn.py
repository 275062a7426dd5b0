"""When cuDNN is used, and what its real library makes of our descriptors."""

from ctypes import byref, c_int

import pytest
from hypothesis import assume, given

from caffelike import EngineError
from caffelike.engines import calls, create_engine
from caffelike.engines.cuda import cudnn
from tests.cuda.support import names_of, real_library
from tests.engines.harness import PLAIN, check, conv_shapes, convolution_case, convolutions

LRN_LIMITS = [
    (1, 0.75, 1, True),
    (16, 0.01, 1e-5, True),
    (17, 0.75, 1, False),
    (5, 0.009, 1, False),
    (5, 0.75, 9e-6, False),
]


@pytest.fixture(scope="module")
def real():
    return cudnn.Library(real_library("libcudnn.so.9"))


@pytest.mark.parametrize(
    ("kind", "function"),
    [
        (calls.ConvForward, "cudnnConvolutionForward"),
        (calls.ConvBackwardData, "cudnnConvolutionBackwardData"),
        (calls.ConvBackwardWeight, "cudnnConvolutionBackwardFilter"),
    ],
)
def test_convolution_uses_it_only_on_request(kind, function):
    case = convolution_case(kind, conv_shapes((2, 4, 9, 8), 6, 3, 2, 1, groups=2), [PLAIN] * 3)
    assert names_of(check(create_engine("cuda", cudnn=True), case)) == [function]
    assert "cuBLAS gemm" in names_of(check("cuda", case))


@pytest.mark.parametrize(("size", "beta", "k", "is_within"), LRN_LIMITS)
def test_lrn_outside_its_limits_runs_our_kernel(size, beta, k, is_within):
    def case(ops, t):
        x = t.normal((2, 20, 3, 3))
        ops.run(calls.Lrn(x, None, t.out(x.shape), size, 1.0, beta, k))
        ops.run(calls.Lrn(x, t.normal(x.shape), t.out(x.shape), size, 1.0, beta, k))

    names = names_of(check(create_engine("cuda", cudnn=True), case))
    assert {name.startswith("cudnnLRN") for name in names} == {is_within}


@pytest.mark.parametrize(("size", "beta", "k", "is_within"), LRN_LIMITS)
def test_the_real_library_has_those_limits(real, size, beta, k, is_within):
    if is_within:
        assert real.lrn(size, 1.0, beta, k).value
    else:
        with pytest.raises(EngineError, match="BAD_PARAM"):
            real.lrn(size, 1.0, beta, k)


@given(conv=convolutions())
def test_the_real_library_derives_our_output_shape(real, conv):
    assume(len(conv.x) > 3)
    shape = (c_int * len(conv.y))()
    settings = real.convolution(conv.window, conv.groups, tf32=False)
    described = settings, real.tensor(conv.x), real.filter(conv.weight)
    real.call("cudnnGetConvolutionNdForwardOutputDim", *described, len(shape), shape)
    assert tuple(shape) == conv.y


@pytest.mark.parametrize(("tf32", "math_type"), [(False, 3), (True, 0)])
def test_the_real_library_is_held_to_float32(real, tf32, math_type):
    found = c_int(-1)
    settings = real.convolution(conv_shapes((1, 1, 5, 5), 1, 3).window, 1, tf32)
    real.call("cudnnGetConvolutionMathType", settings, byref(found))
    assert found.value == math_type


def test_a_missing_library_is_named(monkeypatch):
    monkeypatch.setattr(cudnn, "find_library", lambda name: None)
    with pytest.raises(EngineError, match="pip install nvidia-cudnn"):
        cudnn.Cudnn(create_engine("cuda").device)
