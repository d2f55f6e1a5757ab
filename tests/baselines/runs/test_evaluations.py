import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import buildworld
from buildworld import Episodes, SettingError, StoredDataError, episode_seeds, load_agent, rollouts
from buildworld_baselines import abig
from buildworld_baselines.runs import SweepFailedError, report, sweep
from buildworld_baselines.runs.evaluations import Evaluation, Pair, evaluate, pair_scores, read_scores
from buildworld_baselines.shipped import PRETRAINED
from buildworld_baselines.withdrawal import withdrawn

TASKS = {"task": ["grasp", "hline"], "episodes": 30}
OBEDIENT = """
class Builder:
    def act(self, observation):
        return observation["message"] % 6

    def imitate(self, experience):
        pass

    def weights(self):
        import numpy

        return {"nothing": numpy.zeros(1)}

    def load_weights(self, weights):
        pass
"""


@pytest.fixture
def swept(tiny):
    def swept(*tables, config=None, seeds=1, grid=None, jobs=1, **options):
        study = {"algorithm": "abig", "seeds": seeds, "config": tiny | (config or {}), "grid": grid or {}}
        study |= {"settings": {"horizon": 8}} | ({"evaluate": list(tables)} if tables else {})
        return sweep(study, "out", jobs=jobs, progress=False, **options)

    return swept


def stored():
    return {path: path.stat().st_mtime_ns for path in Path("out").rglob("*") if path.is_file()}


def played(problem, architect, builder, episodes):
    return Episodes.joined(
        list(rollouts(problem, architect, builder, episode_seeds(0, episodes, "evaluation")))
    )


def test_a_score_is_that_of_the_stored_pair_under_the_other_settings(swept):
    [run] = swept(TASKS)
    problem = buildworld.make("BuildWorld-v0", task="grasp", horizon=8).problem
    pair = [load_agent(run.path, problem, role) for role in problem.roles]
    scores = {score.evaluation.changes["task"]: score.success for score in read_scores(run)}
    assert scores["grasp"] == played(problem, *pair, 30).success.mean() > scores["hline"]


def test_evaluations_are_added_to_finished_runs_once_and_change_no_other_file(swept):
    swept()
    before = stored()
    swept(TASKS, dry_run=True)
    assert stored() == before
    swept(TASKS | {"task": ["grasp"]})
    first = stored()
    swept(TASKS)
    assert before.items() < first.items() < stored().items()
    assert len(stored()) == len(before) + 2


def test_a_report_draws_the_matrix_from_stored_scores_and_plays_nothing(swept):
    runs = swept(
        TASKS | {"only": {"units": 8}}, seeds=2, config={"iterations": 0}, grid={"task": ["place", "vline"]}
    )
    before = stored()
    [finding] = [each for each in report("out", "page.html").findings if each.title.startswith("Scored")]
    assert list(finding.table.header) == ["pair", "task=grasp", "task=hline"]
    rates = [read_scores(run)[0].success for run in runs if run.settings["task"] == "vline"]
    assert finding.table.rows[1][:2] == ["trained with task=vline", buildworld.success_interval(rates, 30)]
    assert finding.figure().axes[0].images[0].get_array()[1, 0] == np.mean(rates)
    assert "30 episodes" in finding.text
    assert stored() == before


def test_named_pairs_play_beside_the_runs_and_numbers_become_curves(swept):
    table = {
        "task": ["grasp"],
        "withdrawn": [1, 0],
        "beside": ["oracle", ["oracle", "blind"]],
        "episodes": 20,
    }
    swept(table, table | {"episodes": 40})
    [finding] = [each for each in report("out").findings if each.title.startswith("Scored")]
    rows = {name: [cell.value for cell in cells] for name, *cells in finding.table.rows}
    assert list(rows) == ["abig", "oracle", "oracle + blind"]
    assert rows["oracle"][0] == rows["oracle + blind"][1] > 0.9
    assert rows["oracle"][1] == 0
    assert "with 40 episodes" in finding.text
    assert list(finding.figure().axes[0].lines[1].get_ydata()) == rows["oracle"]


def test_only_picks_the_runs_to_score(swept):
    runs = swept(TASKS | {"only": {"control": "untrained"}}, grid={"control": ["none", "untrained"]})
    assert [len(read_scores(run)) for run in runs] == [0, 2]


def test_the_users_own_builder_is_scored(swept):
    Path("own.py").write_text(OBEDIENT)
    config = {"builder": "own.py:Builder", "architect_epochs": 150, "architect_rate": 0.03}
    [run] = swept(TASKS | {"task": ["grasp"]}, config=config)
    assert read_scores(run)[0].success > 0.8


def test_scores_of_agents_that_were_trained_again_do_not_count(swept, tiny):
    [run] = swept(TASKS)
    again = abig.train(config=abig.Config(**tiny), out=run.path, seed=5, overwrite=True, progress=False)
    assert len(list((run.path / "evaluations").iterdir())) == 2
    assert read_scores(again) == []


def test_an_edited_score_is_named_and_scored_again_once_it_is_deleted(swept):
    [run] = swept(TASKS)
    file = run.path / "evaluations/task=hline+30.json"
    whole = file.read_text()
    file.write_text(json.dumps(json.loads(whole) | {"success": 1.0}))
    for use in (lambda: str(report("out")), lambda: swept(TASKS)):
        with pytest.raises(StoredDataError, match=r"task=hline\+30.json was edited.*Delete it"):
            use()
    file.unlink()
    swept(TASKS)
    assert file.read_text() == whole


def test_an_evaluation_that_fails_keeps_the_run_and_a_scored_agent_that_was_trained_again_is_scored_again(
    swept,
):
    Path("fails.py").write_text("def act(observation):\n    return 1 / 0")
    with pytest.raises(SweepFailedError, match="ZeroDivisionError"):
        swept(TASKS | {"beside": ["fails.py:act"]})
    [run] = swept()
    shutil.copytree(run.path, "rival")
    swept(TASKS | {"beside": ["rival"]})
    abig.train(
        config=abig.Config(iterations=0, simulations=0, architect_epochs=1),
        out="rival",
        horizon=8,
        overwrite=True,
        progress=False,
    )
    swept(TASKS | {"beside": ["rival"]})
    rivals = [score.evaluation.inputs["rival"] for score in read_scores(run) if score.evaluation.inputs]
    assert rivals == [buildworld.Run.read("rival").files] * len(TASKS["task"])


def test_the_score_of_an_agent_of_the_users_is_not_reused_unasked(swept):
    Path("still.py").write_text("def act(observation):\n    return 0")
    swept(TASKS | {"beside": ["still.py:act"]})
    with pytest.raises(StoredDataError, match=r"own code \(still.py:act.*--resume.*--overwrite"):
        swept(TASKS | {"beside": ["still.py:act"]})


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({}, "needs a setting to vary"),
        ({"tsak": ["grasp"]}, r"key of \[\[evaluate\]\].*Did you mean 'task'"),
        ({"task": "grasp"}, r"task in \[\[evaluate\]\] must be a list"),
        ({"task": ["fly"]}, "with task=fly in"),
        ({"messages": [6]}, "trained with messages=18, and here messages=6"),
        ({"units": [4]}, "units is a setting of training"),
        ({"withdrawn": [1.5]}, "withdrawn must be a number from 0 to 1"),
        (TASKS | {"episodes": 0}, "episodes in .* from 1 to"),
        (TASKS | {"only": {"control": "no-intent"}}, "no run has control=no-intent"),
        (TASKS | {"only": "none"}, "only must be a table"),
        (TASKS | {"beside": "oracle"}, "beside must list"),
        (TASKS | {"beside": ["orakel"]}, "Did you mean 'oracle'"),
        ({"horizon": list(range(1, 400)), "noise": [n / 400 for n in range(400)]}, "the limit is 100,000"),
    ],
)
def test_a_bad_evaluation_is_refused_before_anything_trains(swept, table, message):
    with pytest.raises(SettingError, match=message):
        swept(table)
    assert not Path("out").exists()


def test_withdrawal_keeps_that_share_of_messages_from_any_builder_batched_or_not():
    problem = buildworld.make("BuildWorld-v0").problem

    def tells(observation):
        return (observation["message"] == 18) * 1

    class InBatches(buildworld.BatchAgent):
        act_batch = staticmethod(tells)

    one, many = (
        played(
            problem, load_agent("random", problem, "architect"), withdrawn(builder, problem, 0.3), 25
        ).actions
        for builder in (load_agent(tells, problem, "builder"), InBatches())
    )
    assert np.array_equal(one, many)
    assert one.mean() == pytest.approx(0.3, abs=0.05)


def test_a_run_of_one_role_is_scored_with_its_partner():
    shutil.copytree(PRETRAINED / "ppo/mixed-5x6-builder", "run")
    run = buildworld.Run.read("run")
    problem = buildworld.make("BuildWorld-v0", task="grasp", horizon=12).problem
    for episodes, partner in (20, "oracle"), (21, "random"):
        evaluate(Evaluation({"task": "grasp"}, episodes), run, problem, {"partner": partner})
    with_oracle, with_random = (score.success for score in read_scores(run))
    assert with_oracle > max(0.9, with_random)


@pytest.mark.parametrize("architect", ["commands", "prober"])
def test_each_episode_of_a_score_is_a_trial_of_its_own_for_both_agents(architect):
    problem = buildworld.make("BuildWorld-v0").problem
    builder = withdrawn(buildworld.load_agent("commands", problem, "builder"), problem, 1e-9)

    class OneByOne:
        """So that an agent which kept its beliefs would meet the next stranger with them."""

        remembers = True

        def __init__(self):
            self.agent = buildworld.load_agent(architect, problem, "architect")

        def __getattr__(self, name):
            if name not in ("act", "reset", "begin_trial"):
                raise AttributeError(name)
            return getattr(self.agent, name)

    assert pair_scores([Pair(problem, OneByOne(), builder)], 0, 20)["success"] > 0.7
