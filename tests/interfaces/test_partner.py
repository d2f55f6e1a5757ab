"""No two environments, and no two rows of a vector, share a partner's state."""

import copy
import threading

import gymnasium
import numpy as np
import pytest
from stable_baselines3.common.env_util import make_vec_env

import buildworld

ID, ROWS = "BuildWorld-v0", 3


class Counter:
    """A builder whose action is the number of moves that it has made, over all its episodes."""

    def __init__(self):
        self.moves = [0]

    def act(self, observation):
        self.moves[0] += 1
        return self.moves[0] % 6


class BatchCounter(Counter):
    def act_batch(self, observations):
        return np.full(len(observations["turn"]), self.act(None))


class Locked(Counter):
    def __init__(self):
        super().__init__()
        self.lock = threading.Lock()


MAKERS = {
    "make_vec": lambda partner: gymnasium.make_vec(
        f"buildworld/{ID}", ROWS, role="architect", partner=partner
    ),
    "make_vec sync": lambda partner: gymnasium.make_vec(
        f"buildworld/{ID}", ROWS, "sync", role="architect", partner=partner
    ),
    "make_vec_env": lambda partner: make_vec_env(
        f"buildworld/{ID}", ROWS, env_kwargs={"role": "architect", "partner": partner}
    ),
    "make_vector": lambda partner: buildworld.make_vector(ID, ROWS, "architect", partner),
    "make_sb3": lambda partner: buildworld.make_sb3(ID, ROWS, "architect", partner),
}
every_maker = pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)


def partners_actions(env, steps=3):
    env.reset()
    return [env.step(np.zeros(ROWS, int))[0]["builder_action"].tolist() for _ in range(steps)]


@every_maker
@pytest.mark.parametrize("kind", [Counter, BatchCounter])
@pytest.mark.parametrize("handed", [lambda agent: agent, lambda agent: agent.act], ids=["object", "method"])
def test_each_row_of_each_vector_has_a_copy_of_the_partner_as_it_was_handed_over(make, kind, handed):
    partner = kind()
    partner.moves[0] = 1
    for env in [make(handed(partner)), make(handed(partner))]:
        assert partners_actions(env) == [[2] * ROWS, [3] * ROWS, [4] * ROWS]
    assert partner.moves == [1]


def test_two_single_environments_have_a_partner_each():
    partner = Counter()
    for env in [buildworld.make_single(ID, "architect", partner) for _ in range(2)]:
        env.reset()
        assert env.step(0)[0]["builder_action"] == 1


@every_maker
def test_an_object_that_cannot_be_copied_is_refused_and_its_class_is_taken(make):
    with pytest.raises(buildworld.AgentError, match=r"cannot be copied.*pass its class.*stateless = True"):
        make(Locked())
    assert partners_actions(make(Locked)) == [[1] * ROWS, [2] * ROWS, [3] * ROWS]


@every_maker
def test_a_stateless_partner_is_shared_so_that_changes_to_it_reach_every_row(make):
    class Fixed:
        stateless, action = True, 1

        def __init__(self):
            self.lock = threading.Lock()

        def act(self, observation):
            return self.action

    env = make(partner := Fixed())
    assert partners_actions(env, 1) == [[1] * ROWS]
    partner.action = 4
    assert partners_actions(env, 1) == [[4] * ROWS]


def test_an_environment_with_a_stateless_partner_that_cannot_be_copied_has_a_spec_and_copies():
    partner = Locked()
    partner.stateless = True
    env = gymnasium.make(f"buildworld/{ID}", role="architect", partner=partner, max_episode_steps=5)
    assert copy.deepcopy(env).spec.make().spec.kwargs["partner"] is partner
