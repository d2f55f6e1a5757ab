import math

import numpy as np
import pytest

import buildworld
from buildworld import SettingError, Stream
from buildworld.extend import seeded_streams
from buildworld_baselines.abig.agents import initial_network
from buildworld_baselines.abig.search import uct
from buildworld_baselines.abig.search.transpositions import SearchConfig
from buildworld_baselines.abig.search.uct import PlainUCT
from buildworld_baselines.nn.network import draw, predict

SEARCH = SearchConfig(100, 2 * math.sqrt(2), 0.75, 0.5)  # powers of 0.75 are exact, so rounding breaks no tie
FRESH = initial_network(12, 4, 6, 8, np.random.default_rng(0))
BUILDER = FRESH._replace(symbols=FRESH.symbols * 30, output=FRESH.output * 3)


class Node:
    """The published search as plainly as it can be written. It draws numbers in the compiled one's order."""

    def __init__(self, state):
        self.state, self.visits = state, 0
        self.returns, self.children = [[] for _ in range(4)], {}

    def choose(self, exploration, untried, rng):
        best, highest, equals = 0, -math.inf, 0
        for message, returns in enumerate(self.returns):
            tries = len(returns)
            bound = (
                np.mean(returns) + exploration * (math.log(self.visits) / tries) ** 0.5 if tries else untried
            )
            if bound > highest:
                best, highest, equals = message, bound, 1
            elif bound == highest:
                equals += 1
                best = message if rng.random() * equals < 1 else best
        return best

    def simulate(self, model, rng):
        message = self.choose(SEARCH.exploration, math.inf, rng)
        action = draw(predict(BUILDER, model.builder_scene(self.state))[0, message], rng)
        following, rewards = model.step(self.state, [action])
        if child := self.children.get((message, following.tobytes())):
            value = child.simulate(model, rng)
        else:
            child = self.children[message, following.tobytes()] = Node(following)
            child.visits = 1
            value = (
                0.5
                * SEARCH.discount ** max(int(model.moves_to_go(following)[0]) - 1, 0)
                / (1 - SEARCH.discount)
            )
        self.visits += 1
        self.returns[message].append(float(rewards[0]) + SEARCH.discount * value)
        return self.returns[message][-1]


def guided(planner, rows, moves=8):
    """The states and messages of each move."""
    batch = buildworld.make_batch("BuildWorld-v0", len(rows), messages=4, task="grasp", size=(5, 6))
    batch.reset(seed=rows)
    streams, model = seeded_streams(rows), batch.problem.model
    for _ in range(moves):
        states = model.from_observation(batch.observe("architect"))
        messages = planner(states, BUILDER, streams)
        yield states, messages
        batch.step(messages)
        batch.step(predict(BUILDER, model.builder_scene(states))[range(len(rows)), messages].argmax(axis=1))


@pytest.fixture(scope="module")
def model():
    return buildworld.make("BuildWorld-v0", messages=4, task="grasp").problem.model


@pytest.mark.parametrize("seed", [0, 1])
def test_it_is_textbook_uct_with_the_subtree_kept(model, seed):
    planner, rng, root, said = PlainUCT(model, SEARCH), Stream(seeded_streams([seed]), 0), Node(None), None
    inherited = 0
    for states, messages in guided(planner, [seed]):
        root = root.children.get((said, states.tobytes())) or Node(states)
        inherited += root.visits
        with np.errstate(over="ignore"):  # a stream's sums wrap around
            for _ in range(100):
                root.simulate(model, rng)
            said = root.choose(0, -math.inf, rng)
        tree = uct.Tree(*(part[0, 1 : planner.forest.sizes[0]] for part in planner.forest.trees))
        for message, returns in enumerate(root.returns):
            own = (tree.parents == uct.ROOT) & (tree.message_from_parent == message)
            assert tree.node_visits[own].sum() == len(returns)
            assert tree.returns[own].sum() == pytest.approx(sum(returns))
        assert messages == [said]
    assert inherited > 50


def test_neither_its_neighbours_nor_a_small_table_change_an_episode(model, monkeypatch):
    together = [messages[3] for _, messages in guided(PlainUCT(model, SEARCH), [0, 1, 2, 3, 4])]
    monkeypatch.setattr(uct, "TABLE_BYTES", 1)
    assert [messages[0] for _, messages in guided(PlainUCT(model, SEARCH), [3])] == together


def test_trees_past_the_limit_are_refused(model):
    with pytest.raises(SettingError, match="fewer simulations"):
        next(guided(PlainUCT(model, SEARCH._replace(simulations=100_000)), list(range(1000))))
