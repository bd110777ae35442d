import numpy as np
import pytest

from edge.acquire.ring import Ring


@pytest.mark.parametrize("seed", range(40))
def test_cuts_are_slices_of_the_stream_however_it_arrives(seed):
    random = np.random.default_rng(seed)
    length, hop = random.integers(1, 60, size=2)
    stream = random.normal(size=(3, 700))
    blocks = np.split(stream, np.sort(random.integers(0, 700, size=random.integers(0, 50))), axis=1)

    ring = Ring(3, length, hop)
    cuts = [cut for block in blocks for cut in ring.push(block)]

    assert [start for start, _ in cuts] == list(range(0, 700 - length + 1, hop))
    for start, cut in cuts:
        np.testing.assert_array_equal(cut, stream[:, start : start + length])
    count = random.integers(0, length + 1)
    np.testing.assert_array_equal(ring.latest(count), stream[:, 700 - count :])
