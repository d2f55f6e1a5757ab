import pickle
import random
from fractions import Fraction

import pytest

import buildworld
from buildworld import SettingError, Task


@pytest.fixture(scope="module")
def corner(repository):
    return buildworld.load_object(f"{repository}/examples/corner_task.py:corner")


def test_a_task_of_ones_own_keeps_every_guarantee_beside_a_published_one(corner):
    buildworld.testing.check("BuildWorld-v0", task=[corner, "grasp"], horizon=10)


def test_it_extends_the_one_hot_and_is_stored_by_name(corner):
    env = pickle.loads(pickle.dumps(buildworld.make("BuildWorld-v0", task=corner)))
    seen = env.reset(seed=0)[0]["architect"]
    assert seen["goal"][:6].tolist() == [0, 0, 0, 0, 0, 1]
    assert seen["goal"][6:].reshape(6, 5)[::5, ::4].sum() == 1
    assert env.settings["task"] == "corner"
    assert "The goal is: corner." in buildworld.describe(env, "architect", seen)


def test_a_setting_never_imports_code_by_itself(repository):
    with pytest.raises(SettingError, match="unknown task"):
        buildworld.make("BuildWorld-v0", task=f"{repository}/examples/corner_task.py:corner")


def test_without_moves_to_go_the_oracle_is_left_out():
    top = Task("top", lambda board: board.gripper[1] == board.height - 1)
    comparison = buildworld.compare("BuildWorld-v0", task=top, episodes=50, controls=False)
    assert comparison.rows[0]["name"] == "random"
    assert 0 < comparison.rows[0]["success"] < 1
    assert (
        "oracle is left out: the oracle cannot plan: the task 'top' has no moves_to_go" in comparison["notes"]
    )


def test_a_task_that_numba_cannot_compile_is_named():
    def holds(board):
        return Fraction(board.held) == 1

    with pytest.raises(
        buildworld.UserCodeError, match=r"(?s)Numba cannot compile.*Fraction.*test_custom_tasks\.py"
    ) as error:
        buildworld.make("BuildWorld-v0", task=Task("notes", holds)).reset()
    assert len(str(error.value).splitlines()) < 12


def test_faults_in_a_task_raise_where_they_could_hang_or_corrupt():
    def draw(board, rng):
        return [(board.width - 3, 0)]

    def holds(board):
        return board.blocks[2, 0] >= 0

    task = Task("faulty", holds, draw)
    with pytest.raises(SettingError, match="outside the grid"):
        buildworld.make("BuildWorld-v0", task=task, size=(2, 2)).reset()
    with pytest.raises(buildworld.UserCodeError, match=r"(?s)holds of the task 'faulty' failed.*IndexError"):
        buildworld.make("BuildWorld-v0", task=task, blocks=2)
    with pytest.raises(SettingError, match="nothing to solve"):
        buildworld.make("BuildWorld-v0", task=task).reset()


def test_a_task_cannot_take_a_published_name():
    with pytest.raises(SettingError, match="name of its own"):
        buildworld.make("BuildWorld-v0", task=Task("place", bool))


@pytest.mark.parametrize(
    ("task", "words"),
    [
        (Task("t", lambda board: None), "must return True or False, not None"),
        (Task("t", bool, lambda board, rng: (1, 2)), "must return a list of whole cells"),
        (Task("t", bool, lambda board, rng: [(1.5, 2)]), "must return a list of whole cells"),
        (Task("t", bool, lambda board, rng: [(random.randrange(5), random.randrange(5))]), "`rng` alone"),
    ],
)
def test_a_common_slip_in_a_task_is_named(task, words):
    with pytest.raises(SettingError, match=words):
        buildworld.make("BuildWorld-v0", task=task)
