"""Stable-Baselines3's PPO, with nothing between rounds but plain arrays, and its view of the environment."""

import random
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Box
from stable_baselines3 import PPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn

from buildworld import Array, Observation

from ..nn.network import Network, under_prefix, with_prefix
from ..nn.optim import one_thread
from .agent import Inputs
from .config import Config


@contextmanager
def isolated() -> Iterator[None]:
    """One thread meanwhile, and afterwards the global generators as they were: SB3 seeds and uses them."""
    python, numpy = random.getstate(), np.random.get_state()  # noqa: NPY002
    try:
        with torch.random.fork_rng(devices=[]), one_thread():
            yield
    finally:
        np.random.set_state(numpy)  # noqa: NPY002
        random.setstate(python)


def _seed_globals(seed: int) -> None:
    """SB3's own seeding would also reach CUDA's generators, and takes only 32 bits for the episodes."""
    random.seed(seed)
    np.random.seed(seed % 2**32)  # noqa: NPY002
    torch.default_generator.manual_seed(seed)


class ResumablePPO:
    """Use it within `isolated`. `env` is a `VecEnv` of flat inputs, which keeps its own `scores`."""

    def __init__(self, env: Any, steps: int, config: Config, seed: int) -> None:
        self._env = env
        _seed_globals(seed)
        with warnings.catch_warnings():
            # A shorter last batch does no harm, and the horizon, not the user, decides whether there is one.
            warnings.filterwarnings("ignore", "You have specified a mini-batch size")
            self._ppo = PPO(
                "MlpPolicy",
                self._env,
                n_steps=steps,
                batch_size=config.batch,
                n_epochs=config.epochs,
                gamma=config.discount,
                gae_lambda=config.gae_lambda,
                clip_range=config.clip,
                ent_coef=config.entropy,
                policy_kwargs={
                    "net_arch": [config.units] * 2,
                    "activation_fn": torch.nn.ReLU,
                    "optimizer_kwargs": {"eps": 1e-5, "fused": True},
                },
                device="cpu",
            )
        self._ppo.set_logger(Logger(None, []))  # the default makes a temporary folder in every round

    def play_and_learn(self, seed: int, learning_rate: float) -> dict[str, float]:
        """A reset, the steps, then the updates. Only the checkpoint and the arguments bear on it."""
        _seed_globals(seed)
        self._env.seed(seed)
        self._ppo.lr_schedule = lambda remaining: learning_rate
        self._ppo.learn(self._ppo.n_steps * self._env.num_envs)
        return dict(self._env.scores)

    def checkpoint(self) -> dict[str, Array]:
        policy = self._ppo.policy
        tensors = with_prefix("policy", policy.state_dict())
        for index, moments in policy.optimizer.state_dict()["state"].items():
            tensors |= with_prefix(f"adam.{index}", moments)
        return {name: tensor.numpy() for name, tensor in tensors.items()}

    def restore(self, checkpoint: Mapping[str, Array]) -> None:
        policy = self._ppo.policy
        tensors = {name: torch.tensor(array) for name, array in checkpoint.items()}
        policy.load_state_dict(under_prefix("policy", tensors))
        adam = policy.optimizer.state_dict()
        for key, tensor in under_prefix("adam", tensors).items():
            index, name = key.split(".")
            adam["state"].setdefault(int(index), {})[name] = tensor
        policy.optimizer.load_state_dict(adam)

    def network(self, features: int) -> Network:
        """The policy without its critic. The inputs after the first `features` are the symbols."""
        arrays = self._ppo.policy.state_dict()
        first, *rest = (
            arrays[f"{layer}.{part}"].numpy().T.copy()
            for layer in ("mlp_extractor.policy_net.0", "mlp_extractor.policy_net.2", "action_net")
            for part in ("weight", "bias")
        )
        return Network(first[:features], first[features:], *rest)


class ShapedEnv(VecEnvWrapper):
    """Flattens what `make_sb3` gives. With `shaping`, a move also earns that much for each move-to-go fewer.

    The potential is the public model's, read from the architect's own observation. Its differences add up
    to the same for every way of finishing a task.
    """

    def __init__(self, env: Any, shaping: float) -> None:
        self.inputs = Inputs(env.problem, env.role)
        self._model, self._shaping = env.problem.model, shaping
        self.scores: dict[str, float] = {}
        """Of the episodes that ended last, without shaping."""
        super().__init__(env, Box(-np.inf, np.inf, (self.inputs.features + self.inputs.symbols,)))

    def _flat(self, observations: Observation) -> Array:
        features, symbols = self.inputs(observations)
        return np.concatenate([features, symbols[:, None] == np.arange(self.inputs.symbols)], axis=1)

    def _potential(self, observations: Observation) -> Any:
        if not self._shaping:
            return 0.0
        return -self._shaping * self._model.moves_to_go(self._model.from_observation(observations))

    def _begin(self, observations: Any) -> Array:
        self._before, self._earned = self._potential(observations), 0.0
        return self._flat(observations)

    def reset(self) -> Array:
        return self._begin(self.venv.reset())

    def step_wait(self) -> VecEnvStepReturn:
        observations: Any
        observations, rewards, dones, infos = self.venv.step_wait()
        self._earned += float(rewards.mean())
        if not dones.all():  # sub-environments end together
            before, self._before = self._before, self._potential(observations)
            return self._flat(observations), rewards + self._before - before, dones, infos

        last = {key: np.stack([info["terminal_observation"][key] for info in infos]) for key in observations}
        for info, flat in zip(infos, self._flat(last), strict=True):
            info["terminal_observation"] = flat
        rewards = rewards + self._potential(last) - self._before
        success = float(np.mean([info["is_success"] for info in infos]))
        self.scores = {"success": success, "reward": round(self._earned, 4)}
        return self._begin(observations), rewards, dones, infos
