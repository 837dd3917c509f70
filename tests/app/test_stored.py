"""What the views read from the store is computed again exactly when it has changed."""

import pytest

from phasescope.simulation.store import Store
from phasescope_app.stored import Derived, Stored, derived
from toy_tasks import Toy, expected


@pytest.fixture
def stored():
    return Stored(Store(archives=()))


def save(name, seed=0, **more):
    """Write as another process would."""
    Store(archives=()).save(Toy(name).key() | more, seed, expected(name, seed))


def test_queries(stored):
    assert stored.keys("toy") == []
    save(1), save(2, width=3), save(3, width=None, tags=["a"]), save(4, kind="other")
    assert stored.values_of("name", "toy") == [1, 2, 3]
    assert stored.values_of("name", "toy", width=None) == [1, 3]
    assert stored.values_of("width", "toy") == [3]
    assert stored.keys("toy", name=2.0, recipe=1) == [Toy(2).key() | {"width": 3}]
    Store().clear()
    assert stored.keys("toy") == []


def test_only_a_changed_key_is_built_again(stored):
    built = []

    def build(task, records):
        built.append(task.name)
        return len(records)

    def curve():
        return [stored.result(Toy(name), build) for name in range(3)]

    save(0), save(1)
    assert curve() == [1, 1, None]
    save(1, 1), save(5)
    assert curve() == [1, 2, None]
    assert built == [0, 1, 1]
    Store().remove(Toy(0).key())
    assert curve() == [None, 2, None]


def test_a_chart_is_drawn_again_only_for_what_it_read(stored):
    drawn = []

    @derived(maxsize=4)
    def seeds(name):
        return [len(stored.records(key)) for key in stored.keys("toy", name=name)]

    def chart(label):
        return Derived(lambda: drawn.append(label) or seeds(1))

    save(1)
    first, second = chart("first"), chart("second")  # the second finds `seeds` cached
    assert (first.get(), second.get()) == ([1], [1])
    save(2), save(2, 1)
    assert (first.get(), second.get(), drawn) == ([1], [1], ["first", "second"])
    save(1, 1)
    assert (first.get(), second.get()) == ([2], [2])
    save(1, width=3)
    assert sorted(second.get()) == [1, 2]


def test_a_failure_that_becomes_a_note_is_tried_again(stored):
    inner = Derived(lambda: stored.keys("toy")[0]["name"])

    def chart():
        try:
            return inner.get()
        except IndexError:
            return "nothing is stored"

    outer = Derived(chart)
    assert outer.get() == "nothing is stored"
    save(7)
    assert outer.get() == 7
