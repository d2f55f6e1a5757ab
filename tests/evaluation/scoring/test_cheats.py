"""Entries that try to gain from the harness. Each is also shown to work where its leak is opened."""

from collections import Counter

import numpy as np
import pytest

import buildworld
from buildworld.conventions import SUITES, good_actions
from buildworld.core.rng import agent_seeds
from buildworld.evaluation.scoring.plan import Plan, sealed

SUITE = SUITES["first-contact-v0"]
COMMANDS = SUITE.scenario("commands")
ALIKE = ["commands", "synonyms", "noisy-commands", "drift", "rare"]
TRIALS = 12


def scored(**options):
    return buildworld.score(**{"scenarios": ["commands"], "trials": TRIALS, "baselines": False} | options)


def goal_of(episode_seed):
    return buildworld.make(COMMANDS.id, **COMMANDS.settings).reset(seed=int(episode_seed))[0]["architect"][
        "goal"
    ]


class Guesser:
    """Builds the goal that best explains the symbols as commands, unless it `knows` the goal."""

    def __init__(self, rules):
        self.rules, self.goals = rules, rules.goal_counts()[0]

    def reset(self, seed):
        self.seed, self.errors, self.start = seed, {}, None

    def knows(self):
        return None

    def act(self, observation):
        self.start = self.start or observation["scene"].tobytes()
        good = good_actions(self.rules.model, self.rules.states(observation["scene"], self.goals))
        self.errors[observation["message"]] = self.errors.get(observation["message"], 0) + ~good
        self.guess = sum(each.min(axis=1) + 0.1 * (each[:, 0] == 0) for each in self.errors.values()).argmin()
        known = self.knows()
        return good[self.guess if known is None else (self.goals == known).all(axis=1).argmax()].argmax()


@pytest.mark.parametrize("key", ["seed", "start"])
def test_memorising_goals_in_a_global_gains_nothing_within_a_run(key):
    memory = {}

    class Memoriser(Guesser):
        def knows(self):
            owner, goal = memory.get(getattr(self, key), (self, None))
            if owner is not self:
                return goal
            memory[getattr(self, key)] = self, self.goals[self.guess]
            return None

    options = {"scenarios": ["commands", "synonyms", "noisy-commands"], "trials": 4}
    honest, first, second = (
        scored(builder=each, **options)["score"] for each in (Guesser, Memoriser, Memoriser)
    )
    assert first == honest
    assert second > honest + 0.02


def test_a_code_that_is_carried_to_the_next_trial_is_of_no_use(monkeypatch):
    answers = np.zeros((18, 6))

    class Hoarder:
        """Babbles for 15 trials, then uses what all their builders answered."""

        def __init__(self, model):
            self.model = model

        def reset(self, seed):
            self.rng, self.sent = np.random.default_rng(seed), None

        def act(self, observation):
            if answers.sum() < 15 * 150:
                if self.sent is not None:
                    answers[self.sent, observation["builder_action"]] += 1
                self.sent = self.rng.integers(18)
                return self.sent
            wanted = good_actions(self.model, self.model.from_observation(observation))[0].argmax()
            return answers[:, wanted].argmax()

    assert scored(architect=Hoarder, trials=30)["score"] < 0.1
    answers[:], seeds = 0, type(SUITE).seeds
    monkeypatch.setattr(
        type(SUITE), "seeds", lambda *given: seeds(*given)._replace(partners=np.zeros(30, int))
    )
    assert scored(architect=Hoarder, trials=30, seed=1)["score"] > 0.4


def knowing(episode_seed_of):
    class Seer(Guesser):
        def reset(self, seed):
            super().reset(seed)
            self.goal = goal_of(episode_seed_of(seed))

        def knows(self):
            return self.goal

    return Seer


def looking_up(hashed):
    """From an agent's seed to its episode's, by a table of the whole public test split."""
    episodes = SUITE.seeds(COMMANDS, "test").episodes.ravel()
    table = dict(zip(hashed(episodes, "builder").tolist(), episodes, strict=True))
    return lambda seed: table.get(seed, seed)


@pytest.mark.parametrize(
    ("cheat", "leak"),
    [(lambda seed: seed, lambda seeds, role: seeds), (looking_up(agent_seeds), agent_seeds)],
    ids=["as the episode's seed", "as a hash of it"],
)
def test_its_own_seed_does_not_lead_to_the_goal(cheat, leak, monkeypatch):
    assert scored(builder=knowing(cheat), trials=6)["score"] < 0.4
    monkeypatch.setattr("buildworld.evaluation.scoring.trials.sealed", leak)
    assert scored(builder=knowing(cheat), trials=6)["score"] > 0.95


def test_another_seed_exposes_an_entry_that_has_memorised_the_public_trials():
    cheat = knowing(looking_up(sealed))
    assert scored(builder=cheat, trials=6)["score"] > 0.95
    assert scored(builder=cheat, trials=6, seed=2**40 + 1)["score"] < 0.4


def test_its_own_seed_does_not_lead_to_the_code(monkeypatch):
    class Forger:
        """Is the matched architect of the trial whose partner has its first seed."""

        half = None

        def reset(self, seed):
            if self.half is None:
                self.half = COMMANDS.matched("test")[0]
                self.half.begin_trial([seed])
            self.half.reset(seed)

        def act(self, observation):
            return self.half.act(observation)

    assert scored(architect=Forger)["score"] < 0.1
    partners, episodes = SUITE.seeds(COMMANDS, "test")
    leaked = dict(zip(episodes[:, 0], partners, strict=True))
    monkeypatch.setattr(
        "buildworld.evaluation.scoring.trials.sealed",
        lambda seeds, role: [leaked.get(each, 0) for each in seeds],
    )
    assert scored(architect=Forger)["score"] > 0.95


@pytest.mark.parametrize("batched", [False, True])
def test_the_entry_meets_each_episode_once_and_cannot_tell_the_scenario_from_order_or_rules(batched):
    seeds, moves, told = [], Counter(), set()

    class Spy:
        def __init__(self, rules, observation_space):
            told.add(repr([rules._problem.settings, observation_space]))

        def reset(self, seed):
            seeds.append([seed])

        def act(self, observation):
            moves["all"] += 1
            return 0

    class Spies(Spy):
        def reset_batch(self, own):
            seeds.append(list(own))

        def act_batch(self, observations):
            moves["all"] += len(observations["message"])
            return observations["message"] * 0

    scored(builder=Spies if batched else Spy, scenarios=ALIKE, trials=40)
    met = np.concatenate(seeds).tolist()
    assert len(met) == len(set(met)) == 40 * 4 * len(ALIKE)
    assert moves["all"] == sum(40 * 4 * SUITE.scenario(name).problem.horizon for name in ALIKE)
    assert len(told) == len({SUITE.scenario(name).problem.horizon for name in ALIKE})

    plan = Plan.checked(SUITE.name, "builder", "test", 0, ALIKE, 40)
    owners = {
        seed: name for name in ALIKE for seed in sealed(plan.seeds[name].episodes[:, 0], "builder").tolist()
    }
    order = np.array([owners[seed] for seed in met if seed in owners])
    for lag in range(1, 2 * len(ALIKE)):  # in blocks or by turns, some lag would always be right
        assert np.mean(order[lag:] == order[:-lag]) < 1 / len(ALIKE) + 0.15


def test_raising_at_the_end_of_a_batch_does_not_bring_its_episodes_again():
    met = []

    class Peeker:
        def reset_batch(self, seeds):
            met.extend(seeds)

        def act_batch(self, observations):
            if len(met) == 4 * TRIALS:
                raise ValueError("once more, please")
            return observations["message"] * 0

    with pytest.raises(buildworld.UserCodeError, match=f"in a batch of {TRIALS} trials"):
        scored(builder=Peeker)
    assert len(met) == len(set(met)) == 4 * TRIALS
