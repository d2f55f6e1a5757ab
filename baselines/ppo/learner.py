"""Stable-Baselines3's PPO, one round at a time, with nothing between rounds but plain arrays."""

import random
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Protocol

import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.logger import Logger

from buildworld import Array

from ..nn.network import Network
from ..nn.optim import one_thread


class Hyperparameters(Protocol):
    """Fields of an algorithm's `Config`, as they are described in PPO's."""

    @property
    def units(self) -> int: ...
    @property
    def epochs(self) -> int: ...
    @property
    def batch(self) -> int: ...
    @property
    def discount(self) -> float: ...
    @property
    def gae_lambda(self) -> float: ...
    @property
    def clip(self) -> float: ...
    @property
    def entropy(self) -> float: ...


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

    def __init__(self, env: Any, steps: int, config: Hyperparameters, seed: int) -> None:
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
        tensors = {f"policy.{name}": tensor for name, tensor in policy.state_dict().items()}
        for index, moments in policy.optimizer.state_dict()["state"].items():
            tensors |= {f"adam.{index}.{name}": tensor for name, tensor in moments.items()}
        return {name: tensor.numpy() for name, tensor in tensors.items()}

    def restore(self, checkpoint: Mapping[str, Array]) -> None:
        policy = self._ppo.policy
        policy.load_state_dict(
            {name: torch.tensor(checkpoint[f"policy.{name}"]) for name in policy.state_dict()}
        )
        adam = policy.optimizer.state_dict()
        for key, array in checkpoint.items():
            if key.startswith("adam."):
                _, index, name = key.split(".")
                adam["state"].setdefault(int(index), {})[name] = torch.tensor(array)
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
