from dataclasses import replace

import numpy as np
import pytest
from numba.core import event

import buildworld
from buildworld_baselines.abig.search import mcts
from buildworld_baselines.abig.search.mcts import SearchConfig, TreeSearch
from buildworld_baselines.nn.network import Network

STAY, LEFT, RIGHT, UP, DOWN, TOGGLE = range(6)


def obedient(stuck_in_column=None):
    """Message m means action 5 - m. At one value of x, if given, it stays whatever it hears."""
    features, symbols, bias1 = np.zeros((12, 9)), np.eye(7, 9), np.zeros(9)
    symbols[6] = 0
    hidden, output = np.eye(9), np.zeros((9, 6))
    output[:6] = 30 * np.eye(6)[::-1]
    if stuck_in_column is not None:  # three ramps in x add up to a peak at that column
        features[0, 6:], bias1[6:] = 4, np.array([1, 0, -1]) - stuck_in_column
        hidden[6:, 6:] = 0
        hidden[6:, 6], output[6, STAY] = [1, -2, 1], 90
    layers = features, symbols, bias1, hidden, np.zeros(9), output, np.zeros(6)
    return Network(*(np.ascontiguousarray(layer, np.float32) for layer in layers))


def planned(builder, simulations, rows=1, options=None, **settings):
    batch = buildworld.make_batch("BuildWorld-v0", rows, messages=6, **settings)
    batch.reset(seed=0, options=options)
    model = batch.problem.model
    states = model.from_observation(batch.observe("architect"))
    messages = TreeSearch(model, SearchConfig(simulations, 1.0, 0.95))(
        states, builder, buildworld.extend.seeded_streams(range(rows))
    )
    return model, states, 5 - messages


def test_it_finds_the_message_for_the_best_action_in_a_code_of_the_builders_own():
    model, states, actions = planned(obedient(), 100, rows=200)
    assert np.array_equal(model.moves_to_go(model.step(states, actions)[0]), model.moves_to_go(states) - 1)


def test_another_size_of_grid_compiles_nothing():
    planned(obedient(), 10)
    with event.install_recorder("numba:compile") as compiled:
        model, states, actions = planned(obedient(), 100, rows=20, size=(9, 4))
    assert compiled.buffer == []
    assert np.array_equal(model.moves_to_go(model.step(states, actions)[0]), model.moves_to_go(states) - 1)


def test_a_model_with_a_function_replaced_is_searched_through_that_function():
    model, states, _ = planned(obedient(), 0, rows=50)
    step = model.step
    reversed_actions = replace(model, step=buildworld.rule(lambda states, actions: step(states, 5 - actions)))
    search = TreeSearch(reversed_actions, SearchConfig(20, 1.0, 0.95))
    messages = search(states, obedient(), buildworld.extend.seeded_streams(range(50)))
    assert np.array_equal(model.moves_to_go(step(states, messages)[0]), model.moves_to_go(states) - 1)


def test_deeper_search_avoids_a_place_where_the_builder_stops_listening():
    """The nearer block lies beyond column 0's trap, which one move of lookahead cannot see."""
    pins = {"start": {"gripper": [1, 0], "blocks": [[0, 0], [3, 0], [4, 5]]}, "target": [[1, 1]]}
    assert planned(obedient(stuck_in_column=0), 0, options=pins)[2] == [LEFT]
    assert planned(obedient(stuck_in_column=0), 100, options=pins)[2] != [LEFT]


@pytest.mark.parametrize("table_bytes", [1, 400_000])
def test_a_small_table_changes_no_decision(table_bytes, monkeypatch):
    rng = np.random.default_rng(0)
    noisy = Network(*(rng.normal(size=layer.shape).astype(np.float32) for layer in obedient()))
    expected = planned(noisy, 50, rows=60)[2]
    monkeypatch.setattr(mcts, "TABLE_BYTES", table_bytes)
    assert np.array_equal(planned(noisy, 50, rows=60)[2], expected)
