import numpy as np
import pytest

import buildworld
from buildworld_baselines import gcrl
from buildworld_baselines.gcrl.contacts import HOLDING, contact_costs
from buildworld_baselines.gcrl.replay import ReplayBuffer, play

ID = "FetchStackGoal-v0"
CUBES = [[0, 0, 0.025], [0.1, 0, 0.025], [-0.2, 0.2, 0.025]]
DOWN, SHUT, UP = [0, 0, -1, 1], [0, 0, 0, -1], [0, 0, 1, -1]


def costs(gripper, actions):
    env = buildworld.make(ID)
    seen = [env.reset(options={"start": {"cubes": CUBES, "gripper": gripper}})[0]]
    seen += [env.step(action)[0] for action in actions]
    scenes = [np.concatenate([each["observation"], each["achieved_goal"]]) for each in seen]
    return contact_costs(np.float32([scenes]), np.float32([actions]))[0]


def test_a_clean_pick_and_place_costs_only_the_holding():
    across = [1, 0, 0, -1]
    paid = costs([0, 0, 0.075], [DOWN, SHUT, UP, across, across, [0, 0, 0, 1], [0, 0, 1, 1]])
    assert paid == pytest.approx([0, *[HOLDING] * 4, 0, 0], abs=2e-3)


def test_a_grasp_costs_more_the_further_it_misses_across_the_fingers():
    paid = [costs([aside, 0, 0.075], [DOWN, SHUT]).sum() for aside in (0, 0.004, 0.008, 0.012)]
    assert (np.diff(paid) > 0.3).all()
    assert costs([0, 0.008, 0.075], [DOWN, SHUT]).sum() == pytest.approx(paid[0])


@pytest.mark.parametrize(
    "actions",
    [
        [SHUT, [0, 0, -1, -1]],
        [DOWN, [1, 0, 0, 1]],
        [DOWN, SHUT, [1, 0, 0, -1], [1, 0, 0, -1]],
        [DOWN, SHUT, UP, UP, [0, 0, 0, 1]],
    ],
    ids=["closed fingers", "leaving sideways", "ramming a cube", "a long drop"],
)
def test_what_a_solid_hand_cannot_do_is_costly(actions):
    assert costs([0, 0, 0.075], actions)[-1] > 1


def test_a_return_is_less_by_the_weighted_costs_of_its_own_moves():
    batch = buildworld.make_batch(ID, 1, horizon=2)
    episode = play(batch, np.arange(1), lambda move, *_: np.float32([[0, 0, 0, -move]]))
    buffer = ReplayBuffer(batch.problem, gcrl.Config(n_step=2, discount=0.5), with_costs=True)
    buffer.add(episode)
    free, paid = (buffer.sample(5, np.random.default_rng(0), weight).returns for weight in (0, 3))
    first, second = contact_costs(episode.scenes, episode.actions)[0]
    assert 0 < first < second
    assert free - paid == pytest.approx(3 * (first + 0.5 * second))
