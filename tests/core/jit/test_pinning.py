"""An environment plays a user's rules as they were when it was made."""

import pickle
import sys
from dataclasses import replace
from itertools import product
from types import ModuleType

import numba
import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete
from numba.extending import overload, register_jitable

import buildworld
from buildworld.core.kernels import key_of
from buildworld.stacking import rules as stacking_rules

ROW = 0
TABLE = np.zeros(2)
constants = ModuleType("constants")
constants.K = 0


def in_row(board):
    return board.gripper[1] == ROW


def rewarded_rows(env):
    rows = set()
    for action, row in product(range(6), (0, 5)):
        start = {"gripper": (0, row), "blocks": [(1, 1), (2, 2), (3, 3)]}
        env.reset(seed=0, options={"start": start})
        for _ in range(5):
            env.step({"architect": 0})
            seen, rewards, *_ = env.step({"builder": action})
            rows |= {round(seen["builder"]["scene"][1] * 5)} if rewards["architect"] else set()
    return rows


def test_each_task_rewards_the_row_that_its_global_held_at_make(monkeypatch):
    envs = []
    for row in (1, 4):
        monkeypatch.setattr(sys.modules[__name__], "ROW", row)
        envs.append(buildworld.make("BuildWorld-v0", task=buildworld.Task("row", in_row)))
    assert [rewarded_rows(env) for env in envs] == [{1}, {4}]


def test_a_pickle_is_refused_while_a_global_of_its_rules_has_another_value(monkeypatch):
    module = sys.modules[__name__]
    monkeypatch.setattr(module, "ROW", 1)
    monkeypatch.setattr(module, "gripper", 0, raising=False)  # the rule names it only as an attribute
    pickled = pickle.dumps(buildworld.make("BuildWorld-v0", task=buildworld.Task("row", in_row)))
    module.ROW = module.gripper = 4
    with pytest.raises(buildworld.SettingError, match="ROW, which its rule in_row reads, had another value"):
        pickle.loads(pickled)
    module.ROW = 1
    assert rewarded_rows(pickle.loads(pickled)) == {1}


def test_a_constant_of_ours_that_changes_once_it_is_compiled_in_is_refused(monkeypatch):
    env = buildworld.make("FetchStackGoal-v0")
    env.reset(seed=0)
    env.step(np.zeros(4))
    with monkeypatch.context() as patch:
        patch.setattr(stacking_rules, "STRIDE", 0.01)
        with pytest.raises(buildworld.SettingError, match="STRIDE was changed after it was compiled"):
            buildworld.make("FetchStackGoal-v0")
        buildworld.make("BuildWorld-v0")
    buildworld.make("FetchStackGoal-v0")


@register_jitable
def jitable():
    return ROW


def overloaded():
    raise NotImplementedError


@overload(overloaded)
def _():
    return lambda: ROW


@buildworld.rule
def helper(scale=1):
    return ROW * scale


@numba.njit
def jitted(depth):
    return jitted(depth - 1) if depth else ROW


def nothing(state, other):
    pass


def start(state, rng, setup):
    pass


def holds(state):
    return False


def problem_with(reward):
    box = Box(0, 1, (1,))
    functions = {"start": start, "move": nothing, "holds": holds, "scene": nothing, "goal": nothing}
    world = buildworld.World(
        rules=buildworld.Rules(**functions, read=None, moves_to_go=reward),
        **dict.fromkeys(["state_space", "scene_space", "goal_space"], box),
        action_space=Discrete(2),
        horizon=2,
        draw=None,
    )
    return buildworld.Problem("Mine-v0", lambda: world, {})


def test_every_kind_of_value_is_read_at_make(monkeypatch):
    enclosed = 0

    def reward(state):
        read = helper(), jitted(2), TABLE[1], constants.K, enclosed, getattr(constants, "L")  # noqa: B009
        digits = read[0] + 10 * read[1] + 100 * read[2] + 1e3 * read[3] + 1e4 * read[4] + 1e5 * read[5]
        return digits + 1e6 * (jitable() + overloaded())

    problems = []
    for enclosed in (1, 2):
        monkeypatch.setattr(sys.modules[__name__], "ROW", enclosed)
        TABLE[1] = constants.K = constants.L = enclosed
        problems.append(problem_with(reward))
    assert [each.model.moves_to_go(np.zeros(1))[0] for each in problems] == [2111111, 4222222]


@pytest.mark.parametrize(
    "reward",
    [
        lambda state: ROW,
        lambda state: helper(),
        lambda state: jitted(0),
        lambda state: jitable(),
        lambda state: overloaded(),
        lambda state: TABLE[0],
        lambda state: constants.K,
        lambda state: [ROW for _ in state][0],  # noqa: RUF015
    ],
)
def test_rules_compile_again_just_when_a_value_has_changed(monkeypatch, reward):
    def model(value):
        monkeypatch.setattr(sys.modules[__name__], "ROW", value)
        TABLE[0] = constants.K = value
        return problem_with(reward).model

    assert model(1) is model(1)
    assert model(1) is not model(2)


def test_a_rule_that_becomes_checked_is_another_rule():
    def model(mark):
        return problem_with(mark(lambda state: state[1])).model

    assert model(buildworld.rule) is model(buildworld.rule) is not model(buildworld.unchecked_rule)
    with pytest.raises(IndexError):
        model(buildworld.rule).moves_to_go(np.zeros(1))


def test_other_rules_have_another_name_on_disk():
    problem = buildworld.make("BuildWorld-v0").problem
    rules, tiles = problem.world.rules, problem.changed(view="tiles").world.rules
    assert (
        len({key_of(rules), key_of(tiles), key_of(rules, 2), key_of(replace(rules, goal=rules.scene))}) == 4
    )
    assert key_of(replace(rules, move=nothing)) is None
    assert problem.changed(task=buildworld.Task("row", in_row)).model.key.name != problem.model.key.name
    assert problem.model.key is not None
    assert replace(problem.model, step=nothing).key is None


@pytest.mark.parametrize("id", buildworld.ids()[:7])
def test_the_rules_of_each_id_are_kept_on_disk(id):
    world = buildworld.make_batch(id, 1).problem.world
    assert key_of(world.rules, world.start_both) is not None


def test_a_rule_that_belongs_to_no_module_compiles():
    assert problem_with(eval("lambda state: 3", {})).model.moves_to_go(np.zeros(1)) == 3
