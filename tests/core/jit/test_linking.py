import gc

import numba
import numpy as np
import pytest
from numba.core import event

import buildworld


@buildworld.rule
def entry(values, at):
    print("entry", at, values)  # this needs the rule's Python objects
    if values[at] < 0:
        raise ValueError(f"entry {at} is negative")
    return values[at]


@buildworld.unchecked_rule
def twice(values, at):
    return entry(values, at) + entry(values.copy(), at)


@pytest.mark.parametrize("compiled", [buildworld.kernel(None), numba.njit])
def test_a_rule_prints_and_raises_in_whatever_calls_it(compiled, capsys):
    call = compiled(lambda values, at: twice(values, at))
    assert call(np.array([3, -1]), 0) == 6
    assert capsys.readouterr().out == "entry 0 [ 3 -1]\n" * 2
    with pytest.raises(ValueError, match="entry 1 is negative"):
        call(np.array([3, -1]), 1)
    with pytest.raises(IndexError):
        call(np.array([3, -1]), 2)


def test_only_the_kernel_becomes_machine_code():
    """This fails, and nothing else does, if Numba renames the method that `linking` overrides."""
    square = buildworld.rule(lambda number: number * number)
    with event.install_recorder("numba:compile") as compiled:
        assert buildworld.kernel(None)(lambda number: square(number))(3) == 9
    outer, inner = (each.data["dispatcher"] for _, each in compiled.buffer if each.is_start)
    results = [each.overloads[each.signatures[0]] for each in (outer, inner)]
    addresses = [each.library.get_pointer_to_function(each.fndesc.mangled_name) for each in results]
    assert [address != 0 for address in addresses] == [True, False]


def test_garbage_is_collected_again_after_a_failed_compilation():
    with pytest.raises(buildworld.UserCodeError):
        buildworld.kernel(None)(lambda: object())()
    assert gc.isenabled()
