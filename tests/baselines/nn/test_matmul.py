import numpy as np
import pytest

from buildworld_baselines.nn.matmul import matmul, padded


@pytest.mark.parametrize(("rows", "depth", "columns"), [(1, 1, 1), (13, 6, 33), (16, 600, 64), (7, 257, 6)])
def test_a_product_is_numpys_for_any_shape_and_layout_and_stays_in_its_rows(rows, depth, columns):
    rng = np.random.default_rng(0)
    left, right = rng.normal(size=(rows, depth)).astype("f"), rng.normal(size=(depth, columns)).astype("f")
    for factors in (left, right), (np.asfortranarray(left), right), (left, np.asfortranarray(right)):
        out = np.full((rows + 8, padded(columns)), 5, np.float32)
        matmul(out[:rows], *factors, False)
        assert out[:rows, :columns] == pytest.approx(left @ right, abs=1e-4)
        matmul(out[:rows], *factors, True)
        assert out[:rows, :columns] == pytest.approx(2 * left @ right, abs=3e-4)
        assert (out[rows:] == 5).all()
