"""Sharing out what a tenant's examples add among the terms of a text."""

import numpy as np
import pytest

from service.bayes.methods.correction import ExampleIndex
from service.bayes.text import Terms


def terms(*texts):
    keys = np.array([key for text in texts for key in text], np.int64)
    return Terms(np.cumsum([0, *map(len, texts)]), keys, np.ones_like(keys))


@pytest.mark.parametrize(
    ("text", "expected"),
    [([7, 9, 3], [[3, 30], [0, 0], [8, 80]]), ([9], [[0, 0]]), ([], [])],
)
def test_an_example_is_split_evenly_among_the_terms_that_the_text_shares(text, expected):
    index = ExampleIndex(terms([3, 7, 1], [8], [4, 3]))
    by_example = np.array([[6.0, 60.0], [1.0, 10.0], [5.0, 50.0]])

    assert index.share_out(terms(text), by_example).tolist() == expected
