"""The actor at play time, which needs no torch."""

from collections.abc import Mapping

import numpy as np

from buildworld import Array, BatchAgent, Observation, UnfitError
from buildworld.stacking import ACHIEVED, PREDICATES

from ..nn.network import Network, outputs
from .views import ACTIONS, FEATURES, out_of_view, view

LOG_SPREADS = (-4.0, 1.0)
"""The least and the most."""
SIZES = {"observation": ACHIEVED, "achieved_goal": len(PREDICATES), "desired_goal": len(PREDICATES)}


def scenes_and_goals(observations: Observation) -> tuple[Array, Array]:
    for key, size in SIZES.items():
        if key not in observations or np.shape(observations[key])[1:] != (size,):
            raise UnfitError(f"this gcrl builder needs {key!r} of shape ({size},) in its observation")
    scenes = np.concatenate([observations["observation"], observations["achieved_goal"]], axis=1)
    return scenes, observations["desired_goal"]


class Policy(BatchAgent):
    """An action is the tanh of a Gaussian draw, in the standard view. As an agent, it takes the mean."""

    def __init__(self, units: int, weights: Mapping[str, Array]) -> None:
        first = (FEATURES, units), (1, units), (units,)
        shapes = *first, (units, units), (units,), (units, 2 * ACTIONS), (2 * ACTIONS,)
        self.network = Network(*(np.empty(shape, np.float32) for shape in shapes)).with_weights(weights)

    def gaussians(self, scenes: Array, goals: Array) -> tuple[Array, Array, Array]:
        """The means [N, 4] and the standard deviations [N, 4], and the turns [N] of their views."""
        features, turns = view(scenes, goals)
        means, log_spreads = np.split(outputs(self.network, features), 2, axis=1)
        return means, np.exp(log_spreads.clip(*LOG_SPREADS)), turns

    def actions(self, scenes: Array, goals: Array, noise: Array | float = 0.0) -> Array:
        """`noise` is in standard deviations."""
        means, spreads, turns = self.gaussians(scenes, goals)
        return out_of_view(np.tanh(means + spreads * noise), turns)

    def act_batch(self, observations: Observation) -> Array:
        return self.actions(*scenes_and_goals(observations))
