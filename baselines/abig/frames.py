"""Playing one frame."""

from typing import NamedTuple

from buildworld import Agent, Array, Episodes, Experience, Problem, rollouts


class Frame(NamedTuple):
    seen_by_builder: Experience
    seen_by_architect: Experience
    """With the messages as they were sent. A noisy channel delivers others."""
    success: float


def play(problem: Problem, architect: Agent, builder: Agent, seeds: Array) -> Frame:
    """The episodes advance in lock-step, so the architect plans a move for all of them at once."""
    episodes = Episodes.joined(list(rollouts(problem, architect, builder, seeds, keep_scenes=True)))
    moves = Experience(
        episodes.scenes.reshape(-1, *episodes.scenes.shape[2:]),
        episodes.heard.astype("int64").ravel(),
        episodes.actions.ravel(),
    )
    return Frame(
        moves,
        moves._replace(messages=episodes.messages.astype("int64").ravel()),
        float(episodes.success.mean()),
    )
