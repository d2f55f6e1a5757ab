"""ABIG's two agents."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from buildworld import Array, BatchAgent, Experience, Model, Observation

from ..nn.network import Network, predict, sample
from .cloning.clone import clone
from .config import Config
from .search.mcts import TreeSearch
from .search.transpositions import SearchConfig
from .search.uct import PlainUCT

Planner = Callable[[Array, Model, Callable[[Array], Array]], Array]
"""`planner(states, model, builder_model)` gives a message for each state. `builder_model(scenes)` is the
modelled probability [N, messages, actions] of each action."""

SEARCHES: dict[str, type[TreeSearch | PlainUCT]] = {"abig": TreeSearch, "uct": PlainUCT}


def initial_network(
    scene_size: int, messages: int, actions: int, units: int, rng: np.random.Generator
) -> Network:
    """Uniform weights, scaled as in torch's `Linear`. No message starts out tied to any action."""

    def uniform(fan_in: int, *shape: int) -> Array:
        return rng.uniform(-(fan_in**-0.5), fan_in**-0.5, shape).astype(np.float32)

    inputs = scene_size + messages
    symbols = uniform(inputs, messages + 1, units)
    symbols[messages] = 0  # no message is an empty one-hot
    first = uniform(inputs, scene_size, units), symbols, uniform(inputs, units)
    hidden = uniform(units, units, units), uniform(units, units)
    return Network(*first, *hidden, uniform(units, units, actions), uniform(units, actions))


class _Cloner(BatchAgent):
    """Holds a network from a scene and a message to the builder's action."""

    def __init__(self, observation_space: Any, action_space: Any, config: Config, seed: int) -> None:
        """The spaces are the builder's."""
        scene_size, messages = observation_space["scene"].low.size, int(observation_space["message"].n) - 1
        self._sizes = scene_size, messages, int(action_space.n), config.units
        self._config = config
        self.network = initial_network(*self._sizes, np.random.default_rng(seed))

    def _clone(self, experience: Experience, learning_rate: float, epochs: int, seed: Any) -> None:
        rng = np.random.default_rng(seed)
        fresh, options = initial_network(*self._sizes, rng), self._cloning_options(experience)
        self.network = clone(
            fresh, experience, learning_rate=learning_rate, epochs=epochs, rng=rng, **options
        )

    def _cloning_options(self, experience: Experience) -> dict[str, Any]:
        """The other arguments of `clone`, which a variant changes."""
        return {"config": self._config}

    def weights(self) -> dict[str, Array]:
        return self.network._asdict()

    def load_weights(self, weights: Mapping[str, Array]) -> None:
        self.network = self.network.with_weights(weights)


class Builder(_Cloner):
    """Samples its actions, and learns by imitating itself."""

    def act_batch(self, observations: Observation) -> Array:
        scenes, messages = observations["scene"], observations["message"]
        return sample(self.network, scenes, messages, self.streams(len(scenes)))

    def action_probabilities(self, scenes: Array) -> Array:
        return predict(self.network, scenes)[:, :-1]

    def imitate(self, experience: Experience) -> None:
        seed = 0 if self._streams is None else self._streams[0]
        self._clone(experience, self._config.builder_rate, self._config.builder_epochs, seed)


class Architect(_Cloner):
    """Models the builder by watching it, and plans its messages through that model."""

    def __init__(
        self, spaces: tuple[Any, Any], model: Model, config: Config, planner: Planner | None
    ) -> None:
        super().__init__(*spaces, config, seed=0)
        self._model, self._planner = model, planner
        weights = map(float, (config.exploration, config.discount, config.leaf_weight))
        kind = SEARCHES[config.planner] if planner is None else TreeSearch
        self._search = kind(model, SearchConfig(config.simulations, *weights))

    def reset_batch(self, seeds: Sequence[int] | Array) -> None:
        super().reset_batch(seeds)
        self._search.reset()

    def model_builder(self, reactions: Experience, seed: int) -> None:
        self._clone(reactions, self._config.architect_rate, self._config.architect_epochs, seed)

    def builder_model(self, scenes: Array) -> Array:
        return predict(self.network, scenes)[:, :-1]

    def act_batch(self, observations: Observation) -> Array:
        if np.min(observations.get("countdown", 0)):  # this message will be lost, so it is worth no search
            return np.zeros(len(observations["scene"]), np.int64)
        states = self._model.from_observation(observations)
        if self._planner is not None:
            return np.asarray(self._planner(states, self._model, self.builder_model))
        return self._plan(states)

    def _plan(self, states: Array) -> Array:
        return self._search(states, self.network, self.streams(len(states)))
