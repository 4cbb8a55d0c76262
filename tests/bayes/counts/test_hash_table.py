import random
from collections import Counter

import numpy as np

from service.bayes.counts.hash_table import ENTRY, HashTable


def test_it_agrees_with_a_dictionary_as_cells_come_and_go():
    chance, table, expected = random.Random(0), HashTable(), Counter()
    for _ in range(300):
        entries, before = [], []
        for _ in range(chance.randint(0, 60)):
            cell = chance.randint(1, 40), int(chance.expovariate(0.15))
            change = -expected[cell] if expected[cell] and chance.random() < 0.5 else 2
            entries.append((*cell, change, 3 * change))
            before.append(expected[cell])
            expected[cell] += change

        assert table.add(np.array(entries, ENTRY))[0].tolist() == before
        assert table.entries().tolist() == sorted(
            (*cell, n, 3 * n) for cell, n in (+expected).items()
        )


def test_churn_does_not_grow_it():
    table, sizes = HashTable(), []
    for round_number in range(200):
        entries = np.zeros(500, ENTRY)
        entries["key"] = 1 + 500 * round_number + np.arange(500)
        for change in (1, -1):
            entries["documents"] = change
            table.add(entries)
        sizes.append(table.nbytes)

    assert max(sizes[100:]) <= 2 * max(sizes[:10])
