import sys

import numpy as np
import pytest

import buildworld
from buildworld import AgentError, SettingError, UserCodeError, load_agent

SOURCE = """
from neighbour_of_agents import ACTION

def function(observation):
    return ACTION

class Bare:
    def act(self, observation):
        return ACTION

class Configured:
    def __init__(self, observation_space, action_space, offset=0):
        self.action = action_space.n - len(observation_space) + offset

    def act(self, observation):
        return self.action

class OnlyBatches:
    def act_batch(self, observations):
        return [ACTION] * len(observations["turn"])

class Planner:
    def __init__(self, model):
        self.model = model

    def act(self, observation):
        return int(self.model.moves_to_go(self.model.from_observation(observation))[0])

class Chat:
    def __init__(self, model="small"):
        self.model = model

    def act(self, observation):
        return len(self.model)

class Broken:
    def __init__(self):
        raise KeyError("no key")

number = 3
"""


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("with space")
    (folder / "neighbour_of_agents.py").write_text("ACTION = 3")
    (folder / "some_agents.py").write_text(SOURCE)
    return folder / "some_agents.py"


@pytest.fixture
def env():
    return buildworld.make("BuildWorld-v0")


def first_action(spec, env, role, **arguments):
    agent = load_agent(spec, env, role, **arguments)
    agent.reset(0)
    return agent.act(env.reset(seed=0)[0][role])


@pytest.mark.parametrize("name", ["function", "Bare", "Configured", "OnlyBatches"])
def test_every_kind_of_agent_loads_from_a_file_a_module_or_live(name, file, env, monkeypatch):
    monkeypatch.chdir(file.parent)
    specs = [f"{file}:{name}", f"some_agents.py:{name}", f"some_agents:{name}"]
    for spec in [*specs, buildworld.load_object(specs[0])]:
        assert first_action(spec, env, "builder") == 3


def test_a_constructor_gets_its_roles_spaces_and_the_users_arguments(file, env):
    assert first_action(f"{file}:Configured", env, "architect", offset=-4) == 10


def test_only_an_architect_is_given_the_model(file, env):
    assert first_action(f"{file}:Planner", env, "architect") > 0
    assert first_action(f"{file}:Chat", env, "architect") == len("small")
    with pytest.raises(AgentError, match="only an architect"):
        load_agent(f"{file}:Planner", env, "builder")


def test_a_file_named_like_a_library_does_not_replace_it(tmp_path, env):
    (tmp_path / "random.py").write_text("def agent(observation):\n    return 2\n")
    assert first_action(f"{tmp_path}/random.py:agent", env, "builder") == 2
    assert hasattr(sys.modules["random"], "shuffle")


@pytest.mark.parametrize(
    ("spec", "error", "words"),
    [
        ("oracel", AgentError, "Did you mean 'oracle'"),
        ("runs/nowhere", AgentError, "no run folder runs/nowhere"),
        ("{folder}", buildworld.StoredDataError, "has no run.json"),
        ("{file}", AgentError, r"as in .*some_agents.py:Builder"),
        ("{file}:bare", SettingError, "Did you mean 'Bare'"),
        ("{file}:number", AgentError, "not an agent"),
        ("{file}:Broken", UserCodeError, r'(?s)some_agents.py", line \d+, in __init__.*no key'),
        ("missing.py:Agent", SettingError, "no file missing.py"),
        ("no_such_module:Agent", SettingError, "no module 'no_such_module'"),
    ],
)
def test_a_bad_spec_is_explained(spec, error, words, file, env):
    with pytest.raises(error, match=words):
        load_agent(spec.format(file=file, folder=file.parent), env, "builder")


@pytest.mark.parametrize("spec", ["random", "{file}:Bare", "{file}:function"])
def test_an_argument_that_nothing_takes_is_refused(spec, file, env):
    with pytest.raises(AgentError, match="constructor arguments"):
        load_agent(spec.format(file=file), env, "builder", temperature=1)


def test_a_package_adds_a_name_through_an_entry_point(tmp_path, env, monkeypatch):
    from buildworld.core.code import plugins

    (tmp_path / "lab_agents.py").write_text("def lazy(observation):\n    return 0\n")
    (tmp_path / "lab-1.0.dist-info").mkdir()
    (tmp_path / "lab-1.0.dist-info/METADATA").write_text("Name: lab\nVersion: 1.0\n")
    (tmp_path / "lab-1.0.dist-info/entry_points.txt").write_text(
        "[buildworld.agents]\nlazy = lab_agents:lazy\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    plugins.cache_clear()
    try:
        assert first_action("lazy", env, "builder") == 0
    finally:
        plugins.cache_clear()


def test_the_random_agent_is_uniform(env):
    agent = load_agent("random", env, "architect")
    messages = agent.act_batch({"turn": np.ones(18_000)})
    assert np.bincount(messages) == pytest.approx([1000] * 18, rel=0.15)


def test_reset_may_take_its_seed_in_any_way_or_not_at_all(env):
    seeds = []

    class Base:
        def __init__(self, action_space):
            self.act = lambda observation: action_space.n - 1

        def reset(self):
            seeds.append("none")

    class ByKeyword(Base):
        def __init__(self, greed=0.1, **others):
            super().__init__(**others)

        def reset(self, *, seed=None):
            seeds.append(seed)

    class Second(Base):
        def reset(self, rows=1, seed=None):
            seeds.append((rows, seed))

    assert [first_action(kind, env, role="builder") for kind in (Base, ByKeyword, Second)] == [5, 5, 5]
    assert seeds == ["none", 0, (1, 0)]


def test_an_edited_file_is_run_again(tmp_path, env):
    for action in (1, 2):
        (tmp_path / "edited_agent.py").write_text(f"def agent(observation):\n    return {action}\n")
        assert first_action(f"{tmp_path}/edited_agent.py:agent", env, "builder") == action


def test_rows_do_not_share_a_live_partner_that_has_no_reset():
    class Counting:
        sent = 0

        def act(self, observation):
            self.sent += 1
            return self.sent

    for partner in (Counting(), Counting().act):
        rows = buildworld.make_vector("BuildWorld-v0", 3, "builder", partner, share_reward=True)
        assert rows.reset(seed=0)[0]["message"].tolist() == [1, 1, 1]
