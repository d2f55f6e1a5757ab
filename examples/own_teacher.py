"""A teacher and a learner of your own, as plain classes, each in lessons with one of ours.

python examples/own_teacher.py [--quick]
buildworld train teaching --teacher examples/own_teacher.py:Careful
buildworld train teaching --learner examples/own_teacher.py:Mimic
"""

import sys
import tempfile

import numpy as np

import buildworld
from buildworld.stacking import ACHIEVED, GOALS, clear_description, fitting_goals
from buildworld_baselines import teaching


class Careful:
    """Shows a goal with the oracle's controller, or says what can mean nothing else."""

    def __init__(self):
        self.env = buildworld.make("FetchStackGoal-v0")
        self.oracle = buildworld.load_agent("oracle", self.env, "builder")

    def reset(self, seed):
        self.env.reset(seed=seed)

    def signal(self, goal, modality):
        if modality == "instructions":
            return clear_description(goal)
        seen, actions = [self.env.reset(options={"goal": goal})[0]], []
        for _ in range(20):
            actions.append(self.oracle.act(seen[-1]))
            seen.append(self.env.step(actions[-1])[0])
        scenes = [np.concatenate([each["observation"], each["achieved_goal"]]) for each in seen]
        return teaching.Demonstration(np.array(scenes), np.array(actions))


class Mimic:
    """Takes a demonstration's ending for its goal, and copies the move from the nearest scene shown."""

    def __init__(self):
        self.shown = {}

    def infer(self, signal):
        if isinstance(signal, teaching.Demonstration):
            weights = np.exp(-5 * np.abs(GOALS - signal.scenes[-1, ACHIEVED:]).sum(axis=1))
        else:
            weights = fitting_goals(signal) + 1e-9
        return weights / weights.sum()

    def pursue(self, goal):
        if goal not in self.shown:
            return lambda scene: np.zeros(4)
        scenes, actions = self.shown[goal]
        return lambda scene: actions[np.square(scenes - scene).sum(axis=1).argmin()]

    def learn(self, episodes):
        for scenes, actions, goal, is_demonstration in episodes:
            if is_demonstration:
                self.shown[goal] = scenes[:-1], actions


if __name__ == "__main__":
    is_quick = "--quick" in sys.argv
    small = {"budget": 20, "episodes": 10, "updates": 2} if is_quick else {"budget": 4000}
    for teacher, learner in ((Careful, "literal"), ("naive", Mimic())):
        config = teaching.Config(teacher=teacher, learner=learner, schedule="instructions-first", **small)
        with tempfile.TemporaryDirectory() as folder:
            run = teaching.train(config=config, out=folder, horizon=20 if is_quick else 50)
        pair = f"{run.config['teacher']} + {run.config['learner']}"
        print(f"{pair}: area {run.result['area']:.1f}, {run.result['lesson_signals']:.2f} signals a lesson")
