"""What users have pickled must open in every later release."""

import pickle
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

import kaflib


@pytest.mark.parametrize(
    ("file", "count"), [("format1.pickle", 24), ("format2.pickle", 31), ("format3.pickle", 32)]
)
def test_each_format_loads_and_resumes(file, count):
    saved = pickle.loads((Path(__file__).parent / "data" / file).read_bytes())
    assert len(saved["filters"]) == count
    for f, errors in zip(saved["filters"], saved["errors"], strict=True):
        assert_allclose(f.partial_fit(saved["X"], saved["y"]).errors_, errors, atol=1e-9)


def test_a_newer_format_is_refused():
    stored = kaflib.KLMS().__getstate__()
    with pytest.raises(ValueError, match="newer kaflib"):
        kaflib.KLMS().__setstate__(stored | {"_format": stored["_format"] + 1})
