"""Any teacher or learner, ours or a plain class, behind checked methods that take whole batches."""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from buildworld import AgentError, Array, Problem
from buildworld.extend import construct, has_batched
from buildworld.stacking import GOALS

from ..gcrl.views import ACTIONS
from .pursuit import Pursuit
from .signals import Episode, Signal, bare_signal

METHODS = {"teacher": ("signal(goal)",), "learner": ("infer(signal)", "pursue(goal)", "learn(episodes)")}


def _wanted(function: Callable[..., Any], **offered: Any) -> dict[str, Any]:
    """The offered arguments that it has parameters for."""
    return {name: value for name, value in offered.items() if name in inspect.signature(function).parameters}


def require(part: str, agent: Any, methods: Sequence[str]) -> None:
    if missing := [each for each in methods if not callable(getattr(agent, each.partition("(")[0], None))]:
        name = getattr(agent, "__name__", type(agent).__name__)
        raise AgentError(f"{name} cannot be the {part} here: it has no {' and no '.join(missing)}")


def own_agent(part: str, agent: Any, problem: Problem, seed: int) -> Any:
    """The user's, from a class or an object."""
    if isinstance(agent, type):
        agent = construct(agent, problem, "builder", **_wanted(agent, problem=problem, seed=seed))
    require(part, agent, METHODS[part])
    return agent


def _one_each(answers: Any, count: int, method: str, asked: str) -> Iterator[Any]:
    """A batched method's answers. NumPy would spread a single one over the whole batch."""
    given = 0
    for given, answer in enumerate(answers if np.iterable(answers) else (), 1):
        if given <= count:
            yield answer
    if given != count:
        raise AgentError(f"{method}_batch must give an answer for each {asked}: {count}, not {given}")


class _OneByOne:
    """A pursuit made of a plain `pursue(goal)`, which is asked again whenever an episode's goal changes."""

    def __init__(self, pursue: Callable[..., Any], practising: bool) -> None:
        self._pursue, self._options = pursue, _wanted(pursue, practising=practising)
        self._actors: dict[tuple[int, int], Any] = {}

    def _action(self, episode: int, scene: Array, goal: int) -> Array:
        if (episode, goal) not in self._actors:
            self._actors[episode, goal] = self._pursue(goal, **self._options)
        if not callable(actor := self._actors[episode, goal]):
            raise AgentError(f"pursue(goal) must return a function from a scene to an action, not {actor!r}")
        action = np.array(actor(scene.copy()))
        if action.shape != (ACTIONS,) or action.dtype.kind not in "iuf":
            raise AgentError(f"the function from pursue(goal) must give {ACTIONS} numbers, not {action!r}")
        return action

    def __call__(self, scenes: Array, goals: Array) -> Array:
        return np.array(list(map(self._action, range(len(scenes)), scenes, goals.tolist())), np.float32)


class Participant:
    """A teacher or a learner. It may lack the optional methods, and their batched forms."""

    def __init__(self, agent: Any) -> None:
        self.agent = agent

    def reset(self, seed: int) -> None:
        if hasattr(self.agent, "reset"):
            self.agent.reset(*[seed][: len(inspect.signature(self.agent.reset).parameters)])

    def signals(self, goals: Array, modality: str, horizon: int) -> list[Signal]:
        if has_batched(self.agent, "signal"):
            options = _wanted(self.agent.signal_batch, modality=modality)
            given = _one_each(self.agent.signal_batch(goals.copy(), **options), len(goals), "signal", "goal")
        else:  # one at a time, as a teacher may write each into the same arrays
            options = _wanted(self.agent.signal, modality=modality)
            given = (self.agent.signal(goal, **options) for goal in goals.tolist())
        return [bare_signal(each, modality, horizon) for each in given]

    def beliefs(self, signals: Sequence[Signal]) -> Array:
        expected = f"infer(signal) must give {len(GOALS)} probabilities, one for each goal"
        if has_batched(self.agent, "infer"):
            answers = _one_each(self.agent.infer_batch(signals), len(signals), "infer", "signal")
        else:
            answers = map(self.agent.infer, signals)
        beliefs = []
        for answer in answers:
            try:
                beliefs.append(np.array(answer, float))
            except (TypeError, ValueError, RuntimeError) as error:
                raise AgentError(f"{expected}: {error}") from None
            if beliefs[-1].shape != (len(GOALS),):
                raise AgentError(f"{expected}, and this has the shape {beliefs[-1].shape}")
        if not (np.isfinite(beliefs) & (np.array(beliefs) >= 0)).all():
            raise AgentError(f"{expected}, and some of these are negative or not finite")
        return np.array(beliefs)

    def feedback(self, signals: Sequence[Signal], guesses: Array, right: Array) -> None:
        if has_batched(self.agent, "feedback"):
            self.agent.feedback_batch(signals, guesses.copy(), right.copy())
        elif hasattr(self.agent, "feedback"):
            for each in zip(signals, guesses.tolist(), right.tolist(), strict=True):
                self.agent.feedback(*each)

    def pursuit(self, seeds: Array, practising: bool = False) -> Pursuit:
        if not has_batched(self.agent, "pursue"):
            return _OneByOne(self.agent.pursue, practising)
        pursuit: Pursuit = self.agent.pursue_batch(
            seeds, **_wanted(self.agent.pursue_batch, practising=practising)
        )
        return pursuit

    def learn(self, episodes: list[Episode]) -> None:
        self.agent.learn(episodes)

    def _offers(self, *methods: str) -> bool:
        return all(callable(getattr(self.agent, name, None)) for name in methods)

    def weights(self) -> dict[str, Array]:
        return dict(self.agent.weights()) if self._offers("weights") else {}

    def checkpoint(self) -> dict[str, Array]:
        """Empty for a learner that cannot be resumed."""
        if self._offers("checkpoint", "restore"):
            return dict(self.agent.checkpoint())
        return self.weights() if self._offers("load_weights") else {}

    def restore(self, checkpoint: Mapping[str, Array]) -> None:
        (self.agent.restore if self._offers("checkpoint", "restore") else self.agent.load_weights)(checkpoint)
