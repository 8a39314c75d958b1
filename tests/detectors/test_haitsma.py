import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

from msvsm.descriptions.fingerprint import STEP_SECONDS
from msvsm.detectors.base import Stack
from msvsm.detectors.published.haitsma import Haitsma

RNG = np.random.default_rng(0)
BITS = RNG.integers(1, 2**32, 3000, np.uint32)


def sound(bits, **more):
    return {"times": np.arange(len(bits)) * STEP_SECONDS, "bits": bits, **more}


def flipped(bits, places):
    return bits ^ np.bitwise_or.reduce(np.uint32(1) << places, axis=1)


def test_a_block_slides_to_where_it_fits_and_scores_its_bit_errors():
    places = np.argsort(RNG.random((600, 32)), axis=1)[:, :4].astype(np.uint8)
    query = sound(flipped(BITS[1037:1637], places))
    rows, cols = np.array([200, 400]), np.arange(0, 3000, 144)
    score, shift = Haitsma().similarity(query, rows, sound(BITS), cols)
    best = score.argmax(axis=1)
    assert_allclose(cols[best] + shift[[0, 1], best] / STEP_SECONDS, rows + 1037)
    assert_allclose(score.max(axis=1), 1 - 2 * 4 / 32)
    assert np.sort(score, axis=1)[:, -2].max() < 0.1


def test_silence_matches_nothing():
    quiet, everywhere = sound(np.zeros(900, np.uint32)), np.arange(0, 900, 100)
    assert not Haitsma().similarity(quiet, everywhere, quiet, everywhere).score.any()
    assert not len(Haitsma().look_up(quiet, everywhere, [Stack.of(Haitsma(), [quiet, sound(BITS)])])[0])


def test_weak_bits_find_a_block_with_no_exact_value():
    weak = np.argsort(RNG.random((400, 32)), axis=1)[:, :6].astype(np.uint8)
    bits, stacks = flipped(BITS[500:900], weak[:, 1:4]), [Stack.of(Haitsma(), [sound(BITS)])]
    assert not len(Haitsma().look_up(sound(bits), np.array([200]), stacks)[0])
    [hits] = Haitsma().look_up(sound(bits, weak=weak), np.array([200]), stacks)
    assert (hits.cols.tolist(), hits.score.tolist()) == ([700], [1 - 2 * 3 / 32])


def test_a_block_never_runs_on_into_the_next_video_of_a_stack():
    first, second, rows = sound(BITS[:1000]), sound(BITS[1000:]), np.array([990, 1030])
    [together] = Haitsma().look_up(sound(BITS), rows, [Stack.of(Haitsma(), [first, second])])
    apart = Haitsma().look_up(sound(BITS), rows, [Stack.of(Haitsma(), [one]) for one in (first, second)])
    assert together.cols.tolist() == [990, 1030]
    assert together.score.tolist() == [hits.score.item() for hits in apart] == pytest.approx([74 / 128, 94 / 128])


def test_importing_the_package_loads_nothing_heavy():
    code = "import sys, msvsm.detectors.published.haitsma; print(sorted({'librosa', 'scipy'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "[]\n"
