import numpy as np
import pytest

import buildworld
from buildworld import Experience, SettingError, load_agent
from buildworld_baselines import abig, abig_plus
from buildworld_baselines.abig.frames import play
from buildworld_baselines.abig_plus.narrow import Memory, beam_search
from buildworld_baselines.protocols import protocol

ID = "BuildWorld-v0"
STAY, LEFT, RIGHT, UP, DOWN, TOGGLE = range(6)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    config = abig_plus.Config(iterations=10, guiding_episodes=100)
    return abig_plus.train(ID, config, out=tmp_path_factory.mktemp("run"), progress=False, message_every=4)


def pair(spec, **settings):
    problem = buildworld.make(ID, **settings).problem
    return problem, *(load_agent(spec, problem, role) for role in problem.roles)


def test_a_builder_with_no_reward_learns_a_code_for_four_moves_a_message(run):
    problem, architect, builder = pair(run.path, message_every=4)
    assert not problem.share_reward
    guided, muted = (
        next(buildworld.rollouts(problem, each, builder, np.arange(100))) for each in (architect, None)
    )
    assert min(run.result["success"], guided.success.mean()) > 0.8
    assert muted.success.mean() < 0.2


def test_the_pair_plays_the_same_one_episode_at_a_time(run):
    problem, architect, builder = pair(run.path, message_every=4)
    together = next(buildworld.rollouts(problem, architect, builder, np.arange(3))).actions
    for seed in range(3):
        alone = next(buildworld.rollouts(problem, architect, builder, np.array([seed]))).actions
        assert (alone == together[seed]).all()


@pytest.mark.parametrize("every", [1, 8])
def test_a_run_loads_on_another_channel_with_a_label(run, every):
    problem, architect, builder = pair(run.path, message_every=every)
    assert run.check_fit(problem) == "trained on message_every=4"
    assert not next(buildworld.rollouts(problem, architect, builder, np.arange(3))).failed.any()


def test_a_pair_from_before_the_setting_plays_on_a_narrow_channel_and_mostly_fails():
    problem, architect, builder = pair("abig-plus", message_every=4)
    assert 0.1 < next(buildworld.rollouts(problem, architect, builder, np.arange(200))).success.mean() < 0.5


def test_protocol_shows_the_action_of_the_move_in_which_a_message_arrives(run):
    problem, architect, builder = pair(run.path, message_every=4)
    meanings = protocol(ID, run.path, message_every=4).meanings
    episodes = next(buildworld.rollouts(problem, architect, builder, np.arange(50)))
    assert (meanings[episodes.heard[:, ::4]] == episodes.actions[:, ::4]).mean() > 0.8


def test_learning_recalls_the_symbols_that_acting_had_in_mind():
    memory, heard = Memory(messages=3, ages=2), np.array([3, 1, 3, 3, 0, 2, 3])
    symbols, in_mind = np.array(memory.none), []
    for message in heard:
        in_mind.append(int(symbols := memory.after(symbols, message)))
    assert in_mind == [6, 1, 4, 4, 0, 2, 5]
    assert memory.recalled(Experience(None, heard, None)).messages.tolist() == in_mind


def test_the_search_takes_a_detour_that_only_a_later_message_repays():
    env = buildworld.make(ID, task="grasp")
    start = {"gripper": (1, 0), "blocks": [(2, 0), (4, 5), (3, 5)]}
    states = env.problem.model.from_observation(env.reset(options={"start": start})[0]["architect"])
    macros = np.array([[[STAY, STAY, STAY], [LEFT, STAY, STAY], [RIGHT, RIGHT, TOGGLE]]])
    assert beam_search(env.problem.model, states, macros, 0.95, 1.0).tolist() == [1]


def test_the_architect_knows_which_of_its_messages_were_dropped():
    frame = play(*pair("random", message_every=2, noise=1), np.arange(5))
    sent, heard = frame.seen_by_architect.messages, frame.seen_by_builder.messages
    assert (sent[1::2] == 18).all()
    assert (sent[::2] < 18).all()
    assert (sent[::2] != heard[::2]).any()


def test_plain_abig_trains_there_as_it_is(tmp_path):
    config = abig.Config(iterations=1, modelling_episodes=5, guiding_episodes=5, simulations=2)
    run = abig.train(ID, config, out=tmp_path, progress=False, message_every=4)
    assert len(pair(run.path, message_every=4)[2].network.symbols) == 19


def test_a_tree_search_is_refused_and_not_ignored(tmp_path):
    with pytest.raises(SettingError, match="leave out simulations"):
        abig_plus.train(ID, abig_plus.Config(simulations=5), out=tmp_path / "run", message_every=2)
    assert not list(tmp_path.rglob("*.*"))
