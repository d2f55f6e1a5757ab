"""The pretrained teachers and learners, in the two environments."""

import subprocess
import sys

import numpy as np
import pytest

import buildworld
from buildworld.stacking import CUBE_WORDS, clear_description
from buildworld_baselines import teaching
from buildworld_baselines.shipped import PRETRAINED
from buildworld_baselines.teaching.why import why_figure

SHOW, TELL = "FetchShow-v0", "FetchTell-v0"


def pair(id, architect, builder, episodes=60, **settings):
    alone = {"controls": False, "baselines": False}
    return buildworld.compare(
        id, architect=architect, builder=builder, episodes=episodes, **alone, **settings
    ).rows[0]


@pytest.mark.parametrize("builder", ["literal", "pragmatic"])
@pytest.mark.parametrize("architect", ["naive", "pedagogical"])
@pytest.mark.parametrize("id", [SHOW, TELL])
def test_any_teacher_is_understood_by_any_learner(id, architect, builder):
    row = pair(id, architect, builder)
    assert row["success"] > 0.6
    assert row["inference"]["accuracy"] > 0.3  # chance is about 1 in 33
    assert (row["inference"]["accuracy"] == 1) == ((id, architect) == (TELL, "pedagogical"))


def test_compare_shows_the_two_published_pairs_among_the_baselines():
    rows = buildworld.compare(TELL, architect="oracle", builder="oracle", episodes=1, controls=False).rows
    assert {"naive + literal", "pedagogical + pragmatic"} <= {row["name"] for row in rows}


@pytest.mark.parametrize(("name", "kind"), [("prefers-texture", 0), ("prefers-colour", 1)])
def test_a_preferring_speaker_mostly_uses_its_kind_of_word(name, kind):
    batch = buildworld.make_batch(TELL, 100)
    batch.reset(seed=0)
    said = buildworld.load_agent(name, batch, "architect").act_batch(batch.observe("architect"))
    counts = [np.isin(said, words).sum() for words in zip(*CUBE_WORDS, strict=True)]
    assert counts[kind] > 5 * counts[1 - kind]


@pytest.mark.parametrize(("id", "settings"), [(SHOW, {"demo_moves": 6}), (TELL, {})])
def test_a_pair_plays_the_same_batched_or_not(id, settings):
    batch, env = (
        buildworld.make_batch(id, 3, horizon=3, **settings),
        buildworld.make(id, horizon=3, **settings),
    )
    agents = {"architect": "naive", "builder": "pragmatic"}
    agents = {role: buildworld.load_agent(name, env, role) for role, name in agents.items()}
    batch.reset(seed=0)
    for agent in agents.values():
        agent.reset_batch([0, 1, 2])
    while not batch.done.all():
        batch.step(agents[batch.turn].act_batch(batch.observe(batch.turn)))
    beliefs = agents["builder"].belief_batch(batch.observe("builder"))

    for row in range(3):
        observations, _ = env.reset(seed=row)
        for agent in agents.values():
            agent.reset(row)
        while env.agents:
            observations, *_ = env.step({env.turn: agents[env.turn].act(observations[env.turn])})
        np.testing.assert_equal(observations["builder"]["scene"], batch.observe("builder")["scene"][row])
        np.testing.assert_allclose(
            agents["builder"].belief(observations["builder"]), beliefs[row], rtol=1e-12
        )


def test_the_adapters_take_plain_classes():
    ours, env = teaching.load_learner("literal"), buildworld.make(TELL)

    class Clear:
        def signal(self, goal):
            return clear_description(goal)

    class Plain:
        infer, pursue = ours.infer, ours.pursue

    row = pair(TELL, teaching.Architect(Clear(), env), teaching.Builder(Plain(), env), episodes=10)
    assert row["inference"]["accuracy"] == 1
    assert row["success"] > 0.7
    with pytest.raises(buildworld.AgentError, match=r"no pursue\(goal\)"):
        teaching.Architect(Clear(), buildworld.make(SHOW))


def test_playing_needs_no_torch():
    script = f"""
import sys
sys.modules["torch"] = None
import buildworld
for id in {SHOW, TELL}:
    buildworld.compare(id, architect="pedagogical", builder="pragmatic", episodes=1, baselines=False)
"""
    played = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert played.returncode == 0, played.stderr


def test_they_take_under_a_megabyte():
    folders = (PRETRAINED / name for name in ("pedagogical", "literal", "pragmatic"))
    assert sum(path.stat().st_size for folder in folders for path in folder.rglob("*")) < 2**20


def test_the_picture_of_why_follows_the_belief_of_each_move():
    figure = why_figure(3, starts=4)
    for column in figure.subfigs:
        *snapshots, beliefs = column.axes
        first, last = (axes.images[0].get_array() for axes in (snapshots[0], snapshots[-1]))
        assert not np.array_equal(first, last)
        of_the_goal = beliefs.lines[0].get_ydata()
        assert len(of_the_goal) == 51
        assert 1 / 35 <= of_the_goal[0] < 1 / 25
