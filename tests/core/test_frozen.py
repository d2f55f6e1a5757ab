"""Compiled rules are kept on disk by name, so rules that differ must have different names."""

from numba.extending import overload

from buildworld.core.frozen import key_of


def giving(number):
    return lambda: number


def test_the_same_code_and_values_have_the_same_name():
    assert key_of([giving(1)]) == key_of([giving(1)]) != key_of([giving(2)])


def test_it_matters_which_of_two_closures_is_used_again():
    one, two = giving(1), giving(2)
    assert key_of([giving((one, two, one))]) != key_of([giving((one, two, two))])


def test_a_keywords_default_is_part_of_the_name():
    first, second = ((lambda *, size=size: size) for size in (1, 2))
    assert key_of([first]) != key_of([second])


def test_what_numba_compiles_in_place_of_a_function_is_part_of_the_name():
    def calling_overloaded(number):
        def stub():
            pass

        overload(stub)(giving(giving(number)))
        return lambda: stub()

    assert key_of([calling_overloaded(1)]) == key_of([calling_overloaded(1)])
    assert key_of([calling_overloaded(1)]) != key_of([calling_overloaded(2)])
