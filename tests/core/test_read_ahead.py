import itertools
import threading

import pytest

from appliance.core.read_ahead import read_ahead


def test_items_keep_their_order_and_an_error_its_place():
    assert list(read_ahead(iter(range(99)))) == list(range(99))
    items = read_ahead(6 // number for number in (3, 2, 0, 1))
    assert (next(items), next(items)) == (2, 3)
    with pytest.raises(ZeroDivisionError):
        next(items)


def test_an_endless_source_is_read_only_a_little_ahead_and_its_thread_ends():
    numbers, threads = itertools.count(), set(threading.enumerate())
    items = read_ahead(numbers)
    assert next(items) == 0
    items.close()
    assert (1 < next(numbers) < 9, set(threading.enumerate()) - threads) == (True, set())
