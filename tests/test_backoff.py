from itertools import islice

import pytest

from trueup.base.backoff import pauses, retry


def test_pauses_grow_to_the_longest():
    assert list(islice(pauses(1, 5), 5)) == [1, 2, 4, 5, 5]
    assert all(2.5 <= pause <= 5 for pause in islice(pauses(9, 5, jitter=True), 2000))


@pytest.mark.parametrize(
    ("failures", "waits"), [([OSError(), KeyError()], [1]), ([OSError(), OSError(), OSError()], [1, 2])]
)
def test_a_lasting_failure_or_the_last_one_is_raised(failures, waits):
    slept, coming = [], iter(failures)

    def call():
        raise next(coming)

    with pytest.raises(type(failures[-1])) as raised:
        retry(call, [1, 2], lambda problem: isinstance(problem, OSError), slept.append)
    assert (raised.value, slept) == (failures[-1], waits)
