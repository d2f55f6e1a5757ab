import dataclasses
import math

import pytest

import buildworld
from buildworld import Run, SettingError
from buildworld_baselines import abig
from buildworld_baselines.runs import sweep

SMALL = {"iterations": 1, "modelling_episodes": 5, "guiding_episodes": 5, "architect_epochs": 2}
SMALL |= {"builder_epochs": 2, "simulations": 2, "units": 64}


def test_the_paper_preset_is_the_published_table():
    paper = abig.Config(preset="paper")
    assert (paper.iterations, paper.modelling_episodes, paper.guiding_episodes) == (60, 300, 300)
    assert (paper.units, paper.architect_rate, paper.builder_rate, paper.batch) == (126, 5e-4, 1e-4, 256)
    assert (paper.held_out, paper.architect_epochs, paper.builder_epochs, paper.patience) == (
        0.3,
        1000,
        1000,
        300,
    )
    assert (paper.planner, paper.simulations, paper.discount, paper.leaf_weight) == ("uct", 100, 0.95, 0.5)
    assert paper.exploration == 2 * math.sqrt(2)
    with pytest.raises(SettingError, match="Did you mean 'paper'"):
        abig.Config(preset="papre")


def test_what_is_given_overrides_a_preset_alike_everywhere_even_where_it_is_our_default(tmp_path, command):
    flags = [word for name, value in SMALL.items() for word in (f"--{name}", value)]
    typed = tmp_path / "typed"
    assert command("train", "abig", *flags, "--preset", "paper", "--set", "horizon=4", "--out", typed)[0] == 0
    config = abig.Config(preset="paper", **SMALL)
    called = abig.train(config=config, out=tmp_path / "called", progress=False, horizon=4)
    study = {
        "algorithm": "abig",
        "seeds": 1,
        "config": SMALL | {"preset": "paper"},
        "settings": {"horizon": 4},
    }
    (swept,) = sweep(study, tmp_path / "swept", jobs=1, progress=False)
    assert Run.read(typed).files == called.files == swept.files
    assert swept.config == Run.read(typed).config == dataclasses.asdict(abig.Config(preset="paper")) | SMALL

    problem = buildworld.make("BuildWorld-v0", horizon=40).problem
    architect, builder = (buildworld.load_agent(typed, problem, role) for role in ("architect", "builder"))
    seeds = buildworld.episode_seeds(0, 20)
    first, again = (next(buildworld.rollouts(problem, architect, builder, seeds)) for _ in range(2))
    assert (first.messages == again.messages).all()
