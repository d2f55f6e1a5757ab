"""How soon `novice` learns from a scripted teacher who, like a person, goes by each symbol's last answer."""

import numpy as np

import buildworld
from buildworld_baselines.abig import Experience

SITTINGS, EPISODES = 100, 6


def sitting(seed, learns):
    env = buildworld.make("BuildWorld-v0", task="place")
    builder, model = buildworld.load_agent("novice", env, "builder"), env.problem.model
    builder.reset(seed)
    answers, moves = np.full(18, -1), []
    for episode_seed in buildworld.episode_seeds(seed, EPISODES, "comparison").tolist():
        (seen, infos), tried = env.reset(seed=episode_seed), np.zeros(18)
        while env.agents and not infos["architect"]["is_success"]:
            states = model.from_observation(seen["architect"]).repeat(6, axis=0)
            best = model.moves_to_go(model.step(states, np.arange(6))[0]).argmin()
            symbol = int(np.argmax(answers == best) if best in answers else tried.argmin())
            heard = env.step({"architect": symbol})[0]["builder"]
            answers[symbol], tried[symbol] = builder.act(heard), tried[symbol] + 1
            moves.append((heard["scene"], symbol, answers[symbol]))
            seen, *_, infos = env.step({"builder": answers[symbol]})
        if learns:
            builder.imitate(Experience(*map(np.array, zip(*moves, strict=True))))
        yield infos["architect"]["is_success"]


if __name__ == "__main__":
    for name, learns in (("novice", True), ("never imitating", False)):
        successes = np.array([list(sitting(seed, learns)) for seed in range(SITTINGS)])
        for episode, column in enumerate(successes.T, 1):
            print(f"{name:<17}episode {episode}  {buildworld.success_interval([column.mean()], SITTINGS)}")
