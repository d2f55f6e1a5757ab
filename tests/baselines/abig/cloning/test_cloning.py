import numpy as np
import pytest
import torch

from buildworld import AgentError
from buildworld_baselines.abig import Config, Experience
from buildworld_baselines.abig.agents import initial_network
from buildworld_baselines.abig.cloning.backprop import Backprop
from buildworld_baselines.abig.cloning.clone import clone, with_table
from buildworld_baselines.abig.cloning.dataset import Dataset
from buildworld_baselines.nn.adam import BETA1
from buildworld_baselines.nn.network import predict

FEATURES, MESSAGES, ACTIONS = 12, 18, 6


def noise(moves):
    rng = np.random.default_rng(0)
    scenes = rng.random((moves, FEATURES), np.float32)
    return Experience(scenes, rng.integers(MESSAGES, size=moves), rng.integers(ACTIONS, size=moves))


def fresh(units):
    return initial_network(FEATURES, MESSAGES, ACTIONS, units, np.random.default_rng(1))


def textbook(network, data):
    """The published network as torch's own modules, and its inputs."""
    first = np.concatenate([network.features, network.symbols])
    layers = []
    for weight, bias in (first, network.bias1), network[3:5], network[5:]:
        linear = torch.nn.utils.skip_init(torch.nn.Linear, *weight.shape)
        linear.load_state_dict({"weight": torch.tensor(weight.T), "bias": torch.tensor(bias)})
        layers += [linear, torch.nn.ReLU()]
    inputs = np.hstack([data.scenes, np.eye(MESSAGES + 1, dtype=np.float32)[data.messages]])
    return torch.nn.Sequential(*layers[:-1]), torch.tensor(inputs), torch.tensor(data.actions)


def flat(parameters):
    return np.concatenate([each.detach().numpy().T.ravel() for each in parameters])


def in_torchs_order(network):
    return np.concatenate([layer.ravel() for layer in network])


@pytest.mark.parametrize(("units", "batch"), [(126, 256), (5, 300), (64, 1)])
def test_gradients_and_updates_are_those_of_torchs_autograd_and_adam(units, batch):
    data, start = noise(20 * batch - batch // 3), fresh(units)
    module, inputs, actions = textbook(start, data)
    adam = torch.optim.Adam(module.parameters(), 5e-4)
    trainer = Backprop(start, Dataset(*data, np.ones(len(actions), np.float32)), batch, 5e-4, 0)
    for step, moves in enumerate(np.split(np.arange(len(actions)), range(batch, len(actions), batch))):
        adam.zero_grad()
        torch.nn.functional.cross_entropy(module(inputs[moves]), actions[moves]).backward()
        adam.step()
        trainer.train_epoch(moves)
        if step == 0:  # Adam's first mean is the gradient, scaled
            probe = Backprop(start, trainer._dataset, batch, 0, 0)
            probe._adam.weights[:] = trainer._adam.means / (1 - BETA1)
            gradients = flat(each.grad for each in module.parameters())
            np.testing.assert_allclose(in_torchs_order(probe.learned()[0]), gradients, atol=1e-6, rtol=1e-4)
    learned = in_torchs_order(trainer.learned()[0])
    assert np.abs(learned - in_torchs_order(start)).max() > 2e-3
    np.testing.assert_allclose(learned, flat(module.parameters()), atol=2e-5)
    expected = module(inputs).detach()
    np.testing.assert_allclose(trainer.logits(np.arange(len(actions))), expected, atol=1e-5)
    played = predict(trainer.learned()[0], data.scenes[:9])[range(9), data.messages[:9]]
    np.testing.assert_allclose(played, expected[:9].softmax(1), atol=1e-5)


def cloned(data, epochs, rate=3e-3, options=None, **settings):
    rng = np.random.default_rng(2)
    return clone(fresh(20), data, Config(**settings), rate, epochs, rng, **options or {})


@pytest.mark.parametrize("options", [{}, {"table_rate": 0.05, "weigh": np.add}])
def test_one_of_torchs_devices_learns_the_same_network(options):
    settings = {"options": options, "batch": 64, "held_out": 0.3}
    ours, torchs = (cloned(noise(300), 3, device=device, **settings) for device in ("cpu", "cpu:0"))
    np.testing.assert_allclose(in_torchs_order(ours), in_torchs_order(torchs), atol=2e-5)


def test_a_table_is_built_into_the_network_exactly():
    network, table = fresh(7), np.random.default_rng(0).normal(0, 3, (MESSAGES + 1, ACTIONS)).astype("f")
    expected = predict(network, noise(5).scenes) * np.exp(table)
    built = predict(with_table(network, table), noise(5).scenes)
    np.testing.assert_allclose(built, expected / expected.sum(axis=2, keepdims=True), atol=1e-6)


def test_stopping_on_loss_keeps_the_best_network_and_on_accuracy_the_last():
    """Noise can only be learned by heart, so the best network is an early one, which is still unsure."""

    def certainty(**settings):
        network = cloned(noise(200), 5000, rate=0.01, held_out=0.3, batch=32, **settings)
        return predict(network, noise(50).scenes).max(axis=2).mean()

    assert certainty(stopping="loss", patience=60) < 0.3 < 0.6 < certainty(stopping="accuracy", patience=60)
    assert certainty(stopping="accuracy", patience=2) < 0.4


def test_the_published_cloning_makes_no_update_from_a_part_of_a_batch():
    def largest_change(last_batch):  # Adam moves a weight by about its rate in each update
        network = cloned(noise(150), 1, rate=1e-3, batch=100, last_batch=last_batch)
        return np.abs(in_torchs_order(network) - in_torchs_order(fresh(20))).max()

    assert (largest_change("dropped"), largest_change("used")) == pytest.approx((1e-3, 2e-3), rel=0.01)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"messages": np.full(9, 19)}, "every message"),
        ({"actions": np.full(9, -1)}, "every action"),
        ({"scenes": np.zeros((9, 11))}, "a scene, message and action for each"),
    ],
)
def test_an_experience_that_does_not_fit_is_refused(change, cause):
    with pytest.raises(AgentError, match=cause):
        cloned(noise(9)._replace(**change), 1)
