import numpy as np
import pytest

import warptune as wt

HEADERS = "#include <cuComplex.h>\n#include <cuda/std/complex>\n#include <thrust/complex.h>\n"


@pytest.mark.parametrize(
    ("declared", "dtype"),
    [
        ("cuFloatComplex", "complex64"),
        ("cuda::std::complex<double>", "complex128"),
        ("thrust::complex<float>", "complex64"),
    ],
)
def test_numbers_convert_to_the_declared_precision(arrays, declared, dtype):
    source = f"""{HEADERS}
    using Number = {declared};
    struct Holder {{ int n; Number b; }};
    __constant__ float2 c;
    __global__ void put(Number* y, Number a, Holder h, float2* z) {{ y[0] = a; y[1] = h.b; *z = c; }}"""
    kernel = wt.Kernel(source, block=1, grid=1)
    y, z = arrays.of([0, 0], dtype), arrays.of([0], "complex64")
    for number in [1 + 2j, 3 - 4j, np.complex64(5 + 6j), np.complex128(7.5 + 8j)]:
        kernel.set("c", number * 3)
        kernel(y, number, {"n": 1, "b": number * 2}, z)
        assert [*arrays.host(y), *arrays.host(z)] == [number, number * 2, number * 3]


def test_a_repeated_call_takes_each_number():
    kernel = wt.Kernel("__global__ void put(float2* y, float2 a) { *y = a; }", block=1, grid=1)
    y = np.zeros(1, np.complex64)
    for number in [1 + 2j, 3j, 4 + 0j]:
        kernel(y, number)
        assert y[0] == number


def test_other_parameters_refuse_them():
    kernel = wt.Kernel("__global__ void take(float4 a, float b) {}", grid=1)
    with pytest.raises(wt.ArgumentError, match="takes a struct, but was given a complex number"):
        kernel(1j, 1.0, device="cpu")
    with pytest.raises(wt.ArgumentError, match="takes a number, but was given a complex number"):
        kernel((1, 2, 3, 4), np.complex64(1j), device="cpu")
