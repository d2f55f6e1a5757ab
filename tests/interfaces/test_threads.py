import numpy as np
import pytest

import buildworld


@pytest.mark.parametrize("id", buildworld.ids())
def test_any_number_of_threads_gives_the_same_episodes(id):
    def played(threads):
        batch = buildworld.make_batch(id, 7, threads=threads, horizon=5)
        agents = {role: buildworld.load_agent("random", batch, role) for role in batch.possible_agents}
        batch.reset(seed=0)
        steps = []
        while not batch.done.all():
            rewards = batch.step(agents[batch.turn].act_batch(batch.observe(batch.turn)))
            steps.append((rewards, batch.observe("builder"), batch.world_state()))
        return steps

    np.testing.assert_equal(played(3), played(1))
    np.testing.assert_equal(played(9), played(1))


def test_a_bad_number_of_threads_is_refused():
    with pytest.raises(buildworld.SettingError, match="threads"):
        buildworld.make_batch("BuildWorld-v0", 8, threads=0)
