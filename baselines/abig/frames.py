"""A frame is a batch of episodes in which neither agent learns."""

from typing import NamedTuple

from buildworld import Agent, Array, Episodes, Experience, Problem, RandomAgent, episode_seeds, rollouts

from .config import Config


class Frame(NamedTuple):
    seen_by_builder: Experience
    seen_by_architect: Experience
    """With the messages as they were sent. A noisy channel delivers others.

    Those that a narrow channel dropped are none here too, as the architect knows which they were.
    """
    success: float


def play(problem: Problem, architect: Agent, builder: Agent, seeds: Array) -> Frame:
    """The episodes are vectorised, so the architect plans a move for all of them at once."""
    episodes = Episodes.joined(list(rollouts(problem, architect, builder, seeds, keep_scenes=True)))
    scenes = episodes.scenes.reshape(-1, *episodes.scenes.shape[2:])
    heard, sent = (messages.astype("int64").ravel() for messages in (episodes.heard, episodes.messages))
    sent[heard == problem.messages] = problem.messages
    actions, success = episodes.actions.ravel(), float(episodes.success.mean())
    return Frame(Experience(scenes, heard, actions), Experience(scenes, sent, actions), success)


class Frames(NamedTuple):
    """The frames of one run. Each has seeds of its own, so a resumed run plays the same episodes."""

    problem: Problem
    config: Config
    seed: int

    def modelling(self, builder: Agent, iteration: int) -> Frame:
        """The architect sends random messages."""
        seeds = episode_seeds(self.seed, self.config.modelling_episodes, "modelling", iteration)
        return play(self.problem, RandomAgent(self.problem.action_space("architect")), builder, seeds)

    def guiding(self, guide: Agent, builder: Agent, iteration: int) -> Frame:
        seeds = episode_seeds(self.seed, self.config.guiding_episodes, "guiding", iteration)
        return play(self.problem, guide, builder, seeds)
