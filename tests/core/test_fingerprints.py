import numba

from buildworld import fingerprint


def test_a_compiled_function_is_known_by_its_code():
    def one():
        return 1

    def two():
        return 2

    assert fingerprint(numba.njit(one)) == fingerprint(numba.njit(one)) != fingerprint(numba.njit(two))
