"""Each intrinsic against NumPy. A test compiles one small function for each width."""

import numba
import numpy as np
import pytest
from numba import float32, int32, int64

from sweep_tasks.numerics import simd
from sweep_tasks.numerics.simd import (
    any_lane,
    append_lanes,
    convert,
    count_bits,
    full,
    load,
    load_bits,
    load_from,
    nonzero_lanes,
    prefetch,
    scramble,
    store,
    view,
    where,
)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize(("width", "dtype"), [(1, "f8"), (8, "f8"), (64, "f4")])
def test_floats_give_the_bits_of_numpy(rng, width, dtype):
    @numba.njit(error_model="numpy")
    def compute(rows, flat, out):
        prefetch(rows, 10**9)
        a, b = load(rows, 0, width), load(rows, 1, width)
        store(out, 0, a + b)
        store(out, 1, 2 - a)
        store(out, 2, a * 0.5)
        store(out, 3, a / b)
        store(out, 4, where(a > b, a, -1.0))
        store(out, 5, where(a > 0.0, 7.0, b))
        store(out, 6, full(flat[1], width))
        store(out, 7, load_from(flat, 3, width))

    a, b = rows = rng.normal(size=(2, width)).astype(dtype)
    b[1:2] = np.nan
    flat, out = rng.normal(size=width + 3).astype(dtype), np.zeros((9, width), dtype)
    compute(rows, flat, out)
    selected = [np.where(a > b, a, -1), np.where(a > 0, 7, b)]
    loaded = [np.full(width, flat[1]), flat[3:]]
    untouched = np.zeros(width)
    expected = [a + b, 2 - a, a * 0.5, a / b, *selected, *loaded, untouched]
    np.testing.assert_array_equal(out, expected)


@pytest.mark.parametrize(("width", "dtype"), [(1, "u8"), (8, "u4"), (32, "u1")])
def test_integers_wrap_around_as_in_numpy(rng, width, dtype):
    @numba.njit
    def compute(rows, out):
        a, b = load(rows, 0, width), load(rows, 1, width)
        for row, result in enumerate((a + b, a - b, a * b, a & b, a | b, a ^ b, a << 3, a >> 3)):
            store(out, row, result)

    a, b = rows = rng.integers(np.iinfo(dtype).max, size=(2, width), dtype=dtype)
    out = np.zeros((8, width), dtype)
    compute(rows, out)
    np.testing.assert_array_equal(out, [a + b, a - b, a * b, a & b, a | b, a ^ b, a << 3, a >> 3])


@pytest.mark.parametrize("width", [1, 16])
def test_convert_keeps_values_and_view_keeps_bits(rng, width):
    @numba.njit
    def compute(small, wide, floats, bits):
        values = load(small, 0, width)
        store(wide, 0, convert(values, int64))
        store(floats, 0, convert(values, float32))
        store(bits, 0, view(convert(values, float32), int32))

    small = -rng.integers(-127, 128, width, np.int8)
    wide, floats, bits = (np.zeros(width, dtype) for dtype in ("i8", "f4", "i4"))
    compute(small, wide, floats, bits)
    np.testing.assert_array_equal([wide, floats], [small, small])
    np.testing.assert_array_equal(bits, small.astype("f4").view("i4"))


@pytest.mark.parametrize("width", [8, 64, 128, 256])
def test_bits_are_unpacked_and_packed_from_the_least_significant(rng, width):
    @numba.njit
    def compute(packed, unpacked, repacked):
        for row in range(len(packed)):
            bits = load_bits(packed, row, width)
            store(unpacked, row, where(bits, full(np.uint8(1), width), 0))
            store(repacked, row, bits)

    bits = np.vstack([np.eye(width), rng.integers(2, size=(4, width))]).astype(np.uint8)
    packed = np.packbits(bits, axis=1, bitorder="little")
    unpacked, repacked = np.zeros_like(bits), np.zeros_like(packed)
    compute(packed, unpacked, repacked)
    np.testing.assert_array_equal(unpacked, bits)
    np.testing.assert_array_equal(repacked, packed)


@pytest.mark.parametrize(("width", "dtype"), [(1, "u8"), (8, "u8"), (32, "u1")])
def test_reductions_see_every_lane(rng, width, dtype):
    @numba.njit
    def reduce(rows, row):
        vector = load(rows, row, width)
        return any_lane(vector), nonzero_lanes(vector), count_bits(vector)

    present = np.vstack([np.zeros(width), np.eye(width), np.ones(width)]).astype(dtype)
    rows = present * rng.integers(1, np.iinfo(dtype).max, present.shape, dtype)
    for row, values in enumerate(rows):
        flags = sum(1 << int(lane) for lane in np.flatnonzero(values))
        assert reduce(rows, row) == (values.any(), flags, np.unpackbits(values.view("u1")).sum())


def test_scramble_is_splitmix64_for_scalars_and_vectors():
    @numba.njit
    def scramble_four(states, out):
        store(out, 0, scramble(load(states, 0, 4)))

    states, out = np.arange(1, 5, dtype="u8") * simd.GOLDEN_GAMMA, np.zeros(4, "u8")
    scramble_four(states, out)
    assert out.tolist() == [scramble(state) for state in states]
    assert out[:2].tolist() == [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4]  # From the seed 0.


@pytest.mark.parametrize("shape", [(1,), (3, 5), (2, 7, 16)])
def test_aligned_zeros_start_on_a_cache_line(shape):
    zeros = simd.aligned_zeros(shape, np.float32)
    assert (zeros.shape, zeros.dtype, zeros.ctypes.data % 64) == (shape, np.float32, 0)
    assert not zeros.any()


def test_the_logarithm_has_ten_digits(rng):
    @numba.njit
    def compute(rows, out):
        for row in range(len(rows)):
            store(out, row, simd.log(load(rows, row, 16)))

    values = np.append(2.0 ** rng.uniform(-60, 60, 1600), 1 - 2.0 ** -np.arange(8, 56)).reshape(
        -1, 16
    )
    compute(values, out := np.empty_like(values))
    np.testing.assert_allclose(out, np.log(values), rtol=1e-10)


@pytest.mark.parametrize(
    "dtype", ["u4", "f8"]
)  # Only the first may have an instruction of its own.
def test_appending_keeps_the_chosen_lanes_in_order(rng, dtype):
    @numba.njit
    def compute(rows, masks, out):
        length = 0
        for row in range(len(rows)):
            length = append_lanes(out, length, load(rows, row, 16), masks[row])
        return out[:length]

    rows, chosen = rng.integers(1000, size=(20, 16)).astype(dtype), rng.random((20, 16)) < 0.4
    chosen[3], chosen[4] = False, True
    masks = chosen @ 2 ** np.arange(16)
    np.testing.assert_equal(compute(rows, masks, np.empty(rows.size + 16, dtype)), rows[chosen])
