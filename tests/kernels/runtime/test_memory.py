import numpy as np

from fastintrinsic.kernels.runtime import memory


def test_a_block_is_reused_only_once_every_view_of_it_is_gone():
    view = memory.empty((300, 301))[5:, ::2].T
    other = memory.empty((300, 301))
    assert not np.shares_memory(view, other)
    address = other.ctypes.data
    del other
    assert memory.empty((301, 300)).ctypes.data == address
    assert address % 64 == 0


def test_what_is_kept_is_bounded():
    for extra in range(12):
        memory.empty((10_000_000 + extra,))
    assert 0 < sum(map(len, memory.spare)) <= memory.KEPT
