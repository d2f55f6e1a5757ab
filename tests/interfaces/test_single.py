import copy
import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from stable_baselines3.common.env_checker import check_env as check_env_for_sb3

import buildworld
from buildworld.core.rng import agent_seeds

ID = "BuildWorld-v0"
OTHER = {"architect": "builder", "builder": "architect"}

every_id = pytest.mark.every_symbol_id
every_role = pytest.mark.parametrize("role", list(OTHER))
every_timing = pytest.mark.parametrize("timing", ["turns", "simultaneous"])


class Planner:
    """Holds the model, as planners do, and a generator."""

    def __init__(self, model):
        self.model = model

    def reset(self, seed):
        self.rng = np.random.default_rng(seed)

    def act(self, observation):
        moves = self.model.moves_to_go(self.model.from_observation(observation))[0]
        return int(moves + self.rng.integers(6)) % 6


def some_actions(env, count):
    env.action_space.seed(0)
    return [env.action_space.sample() for _ in range(count)]


def play(env, actions):
    """Every step's result, going on into new episodes."""
    results = []
    for action in actions:
        results.append(env.step(action))
        if results[-1][3]:
            results.append(env.reset())
    return results


def same(first, second):
    return data_equivalence(first, second, exact=True)


@every_id
@every_role
@every_timing
def test_gymnasium_and_sb3_checkers_pass(id, role, timing, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    env = buildworld.make_single(id, role, "random", timing=timing, share_reward=False)
    check_env(env, skip_render_check=timing != "turns")
    check_env_for_sb3(env)


@every_id
@every_role
@every_timing
def test_a_step_is_one_move_of_the_two_agent_game(id, role, timing):
    settings = {"timing": timing, "share_reward": True, "horizon": 30}
    env, game = buildworld.make_single(id, role, "random", **settings), buildworld.make(id, **settings)
    partner = buildworld.load_agent("random", game, OTHER[role])
    partner.reset(int(agent_seeds([5], OTHER[role])[0]))
    observation, _ = env.reset(seed=5)
    seen, _ = game.reset(seed=5)
    for move, action in enumerate(some_actions(env, 30), 1):
        for acting in [list(OTHER)] if game.turn is None else [["architect"], ["builder"]]:
            assert role not in acting or same(observation, seen[role])
            actions = {each: action if each == role else partner.act(seen[each]) for each in acting}
            seen, rewards, _, _, infos = game.step(actions)
        observation, *rest = env.step(action)
        assert rest == [rewards[role], False, move == 30, infos["architect"]]
    assert same(observation, seen[role])


@every_role
@every_timing
def test_the_oracle_succeeds_beside_the_oracle(role, timing):
    env = buildworld.make_single(ID, role, "oracle", timing=timing, share_reward=True)
    agent, (observation, info) = buildworld.load_agent("oracle", env, role), env.reset(seed=1)
    assert info == {"is_success": False}
    earned = 0
    for _ in range(env.horizon):
        observation, reward, _, _, info = env.step(agent.act(observation))
        earned += reward
    assert info == {"is_success": True}
    assert earned > 0


def test_a_builder_without_the_reward_learns_nothing_of_its_success():
    env = buildworld.make_single(ID, "builder", "oracle", share_reward=False)
    observation, info = env.reset(seed=1)
    assert info == {}
    for _ in range(env.horizon):
        observation, reward, terminated, _, info = env.step(observation["message"])
        assert (reward, terminated, info) == (0, False, {})
    assert env.state()[-1] == 1  # it did succeed


def test_the_builders_seat_needs_share_reward_stated():
    with pytest.raises(buildworld.SettingError, match="share_reward"):
        buildworld.make_single(ID, "builder", "oracle")


@every_id
def test_gymnasium_makes_the_id_given_a_role_and_a_partner(id):
    made = gymnasium.make(f"buildworld/{id}", role="architect", partner="random")
    assert same(made.reset(seed=3), buildworld.make_single(id, "architect", "random").reset(seed=3))
    for missing in ({}, {"role": "architect"}, {"partner": "random"}):
        with pytest.raises(buildworld.SettingError, match="role='architect', partner='oracle'"):
            gymnasium.make(f"buildworld/{id}", **missing)


def test_the_partner_gets_a_new_seed_in_each_episode_whatever_ran_before():
    class Listener:
        def reset(self, seed):
            seeds.append(seed)

        def act(self, observation):
            return 0

    seeds, env = [], buildworld.make_single(ID, "architect", Listener)
    for seed in (4, None, None, 4, None, None):
        env.reset(seed=seed)
    assert len(set(seeds)) == 3
    assert seeds[:3] == seeds[3:]


@every_id
@every_role
@every_timing
def test_a_bad_action_or_seed_changes_nothing_not_even_the_partner(id, role, timing):
    envs = [buildworld.make_single(id, role, "random", timing=timing, share_reward=True) for _ in range(2)]
    for env in envs:
        env.reset(seed=0)
    for action in (None, np.nan, "left", [[0, 1]]):
        with pytest.raises(buildworld.ActionError, match=role):
            envs[0].step(action)
    with pytest.raises(buildworld.SettingError, match="seed"):
        envs[0].reset(seed=-1)
    assert same(*(play(env, some_actions(env, 10)) for env in envs))


def test_a_step_outside_an_episode_is_refused():
    env = buildworld.make_single(ID, "architect", "oracle", horizon=1, timing="simultaneous")
    with pytest.raises(buildworld.EpisodeError, match="no episode yet"):
        env.step(0)
    env.reset(seed=0)
    env.step(0)
    with pytest.raises(buildworld.EpisodeError, match="over"):
        env.step(0)


@pytest.mark.parametrize(
    ("partner", "words"),
    [(lambda observation: 99, "not 99"), (lambda observation: 1 / 0, "ZeroDivisionError")],
)
def test_a_partner_that_fails_is_named_and_ends_the_episode(partner, words):
    env = buildworld.make_single(ID, "architect", partner)
    env.reset(seed=0)
    with pytest.raises(buildworld.UserCodeError, match=f"(?s)partner, who is the builder.*{words}"):
        env.step(0)
    with pytest.raises(buildworld.EpisodeError):
        env.step(0)


@every_timing
@pytest.mark.parametrize(
    ("role", "partner"), [("architect", "random"), ("builder", "oracle"), ("builder", Planner)]
)
def test_copies_and_snapshots_continue_exactly_partner_included(role, partner, timing):
    env = buildworld.make_single(ID, role, partner, timing=timing, share_reward=True, horizon=8)
    actions = some_actions(env, 20)
    env.reset(seed=0)
    play(env, actions[:3])
    snapshot, copies = env.get_state(), [copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    expected = play(env, actions)
    for other in copies:
        assert same(play(other, actions), expected)
    for each in (snapshot, snapshot, pickle.loads(pickle.dumps(snapshot))):
        env.set_state(each)
        assert same(play(env, actions), expected)


def test_a_snapshot_of_the_other_role_is_refused():
    architect, builder = (buildworld.make_single(ID, role, "oracle", share_reward=True) for role in OTHER)
    architect.reset(seed=0)
    with pytest.raises(buildworld.SettingError, match="architect's side"):
        builder.set_state(architect.get_state())


@every_id
def test_the_picture_is_that_of_the_two_agent_game(id):
    env = buildworld.make_single(id, "architect", "random", render_mode="rgb_array")
    game = buildworld.make(id, render_mode="rgb_array")
    env.reset(seed=2)
    game.reset(seed=2)
    assert np.array_equal(env.render(), game.render())
