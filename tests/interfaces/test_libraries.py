"""Under each call of another library, our ids give what its own environments give, or a clear refusal.

A *probe* makes calls and returns what it saw, in terms that do not depend on the task. It runs on one of our
ids and on a reference: CartPole (Pendulum where actions are continuous), or MPE's speaker and listener.
"""

import copy
import inspect
import multiprocessing
import pickle
import warnings
from dataclasses import dataclass
from functools import partial

import gymnasium
import minari
import numpy as np
import pettingzoo
import pytest
from gymnasium import wrappers
from gymnasium.envs.registration import EnvSpec
from gymnasium.spaces import Box, flatten
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode
from mpe2 import simple_speaker_listener_v4 as mpe
from pettingzoo.utils import conversions, wrappers as zoo_wrappers
from sb3_contrib.common.wrappers import TimeFeatureWrapper
from stable_baselines3.common import vec_env
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor

import buildworld

pytestmark = pytest.mark.filterwarnings(
    "ignore::DeprecationWarning:torch",
    "ignore:PettingZoo in TorchRL is tested using",
    "ignore:This process .* is multi-threaded:DeprecationWarning",
)

LIMIT = 5
"""CartPole's pole cannot fall in so few steps."""
ROWS = 2
PAIRED = ["BuildWorld-v0", "FetchStack-v0", "FetchShow-v0", "FetchTell-v0", "GuidedMaze-v0"]
SOLO = ["FetchStackGoal-v0", "Maze-v0"]


@dataclass(frozen=True)
class Subject:
    id: str
    role: str | None = None

    def __str__(self):
        return "-".join(filter(None, [self.id.removeprefix("buildworld/"), self.role]))

    @property
    def is_ours(self):
        return self.id.startswith("buildworld/")

    @property
    def importing_id(self):
        """For a worker that is sent only the id."""
        return f"buildworld:{self.id}" if self.is_ours else self.id

    @property
    def arguments(self):
        return {"role": self.role, "partner": "random", "share_reward": True} if self.role else {}

    def make(self, **more):
        return gymnasium.make(self.id, **{"max_episode_steps": LIMIT} | self.arguments | more)

    def make_vec(self, mode=None, **more):
        if mode is None and gymnasium.spec(self.id).vector_entry_point is None:
            mode = "sync"
        return gymnasium.make_vec(self.id, ROWS, mode, **{"max_episode_steps": LIMIT} | self.arguments | more)

    def own_vector(self, mode):
        """Ours, or else the vector that has every autoreset mode."""
        if self.is_ours:
            arguments = {"autoreset_mode": mode, "max_episode_steps": LIMIT, **self.arguments}
            return buildworld.make_vector(self.id, ROWS, **arguments)
        return self.make_vec("sync", vector_kwargs={"autoreset_mode": mode})

    def sb3s_vector(self, kind=vec_env.DummyVecEnv, **more):
        arguments = {"max_episode_steps": LIMIT, **self.arguments}
        return make_vec_env(self.importing_id, ROWS, env_kwargs=arguments, vec_env_cls=kind, **more)

    def own_sb3(self):
        arguments = {"max_episode_steps": LIMIT, "render_mode": "rgb_array", **self.arguments}
        if self.is_ours:
            return buildworld.make_sb3(self.id, ROWS, **arguments)
        return vec_env.DummyVecEnv([partial(gymnasium.make, self.id, **arguments)] * ROWS)

    @property
    def reference(self):
        return Subject("Pendulum-v1" if isinstance(self.make().action_space, Box) else "CartPole-v1")


TELLER = Subject("buildworld/FetchTell-v0", "architect")
"""Its episodes are one step long, so it gets only the probes that count no steps."""
SUBJECTS = [
    *(Subject(f"buildworld/{id}", role) for id in PAIRED for role in ("architect", "builder")),
    *(Subject(f"buildworld/{id}") for id in SOLO),
]
GRID, FETCH, MAZE = SUBJECTS[0], SUBJECTS[-2], SUBJECTS[-1]


def over(subjects, quick=None):
    """Every subject, of which only the `quick` ones are in the default run."""
    marks = [() if quick is None or each in quick else pytest.mark.slow for each in subjects]
    cases = [pytest.param(each, marks=mark, id=str(each)) for each, mark in zip(subjects, marks, strict=True)]
    return pytest.mark.parametrize("subject", cases)


def cases(name, table):
    return pytest.mark.parametrize(name, table.values(), ids=table)


LONG = [each for each in SUBJECTS if each != TELLER]
every_subject, some_subjects = over(LONG), over(LONG, quick=[GRID, FETCH, MAZE])
every_mode = pytest.mark.parametrize("mode", AutoresetMode, ids=lambda mode: mode.value)


def assert_as_reference(subject, probe, *arguments):
    with warnings.catch_warnings(action="ignore"):
        expected = probe(subject.reference, *arguments)
    np.testing.assert_equal(probe(subject, *arguments), expected)


def same(first, second):
    return data_equivalence(first, second, exact=True)


def test_every_id_of_ours_is_a_subject():
    ours = [id for id in buildworld.ids() if isinstance(buildworld.core.registry._worlds[id], str)]
    assert sorted(ours) == sorted(PAIRED + SOLO)


# gymnasium.make, and the standard wrappers


def episode(env, seed=0):
    env.action_space.seed(0)
    steps = [env.reset(seed=seed)]
    while len(steps) == 1 or not any(steps[-1][2:4]):
        steps.append(env.step(env.action_space.sample()))
    return steps


def outline(env):
    """An episode without its values."""
    (observation, info), *steps = episode(env)
    return [
        (observation in env.observation_space, type(info)),
        *(
            (seen in env.observation_space, np.isscalar(reward), terminated, truncated, type(info))
            for seen, reward, terminated, truncated, info in steps
        ),
    ]


def remade_from_its_spec(subject):
    env = subject.make()
    twins = env.spec.make(), gymnasium.make(EnvSpec.from_json(env.spec.to_json()))
    return [(twin.spec == env.spec, same(episode(twin), episode(env))) for twin in twins]


def copied(subject):
    env = subject.make()
    return [
        same(episode(twin), episode(env)) for twin in (copy.deepcopy(env), pickle.loads(pickle.dumps(env)))
    ]


def seeded(subject):
    env = subject.make()
    return [(same(episode(env, seed), episode(env, seed)), env.np_random_seed) for seed in (3, 2**64 - 1)]


def made_with_an_unknown_keyword(subject):
    with pytest.raises(TypeError) as caught:
        subject.make(frameskip=4)
    return "unexpected keyword argument 'frameskip'" in str(caught.value)


def rendered_as_a_list(subject):
    env = subject.make(render_mode="rgb_array_list", max_episode_steps=1)
    episode(env)
    return env.render_mode, [(frame.dtype, frame.shape[2:]) for frame in env.render()]


def given_a_render_mode_later(subject):
    env = subject.make()
    env.unwrapped.render_mode = "rgb_array"
    env.reset(seed=0)
    return env.render().dtype, env.render_mode


def given_an_attribute(subject):
    env = wrappers.RecordEpisodeStatistics(subject.make())
    before = env.has_wrapper_attr("note")
    return before, env.set_wrapper_attr("note", 7), env.get_wrapper_attr("note")


def shown_its_time(subject):
    env = TimeFeatureWrapper(bounded(subject.make()))
    return [step[0][-1].round(3) for step in episode(env)]


SINGLE_PROBES = {
    "make": lambda subject: outline(subject.make()),
    "checked": lambda subject: outline(subject.make(disable_env_checker=False)),
    "limit in the spec": lambda subject: (
        subject.make().spec.max_episode_steps,
        subject.make().spec.id == subject.id,
    ),
    "time feature": shown_its_time,
}
TIMELESS_PROBES = {
    "spec": remade_from_its_spec,
    "registered spec": lambda subject: (
        EnvSpec.from_json(gymnasium.spec(subject.id).to_json()).id == subject.id
    ),
    "copies": copied,
    "seeds": seeded,
    "unknown keyword": made_with_an_unknown_keyword,
    "frames": rendered_as_a_list,
    "render_mode": given_a_render_mode_later,
    "attribute": given_an_attribute,
}


@every_subject
@cases("probe", SINGLE_PROBES)
def test_gymnasiums_make(subject, probe):
    assert_as_reference(subject, probe)


@over(SUBJECTS)
@cases("probe", TIMELESS_PROBES)
def test_gymnasiums_specs_seeds_and_attributes(subject, probe):
    assert_as_reference(subject, probe)


@over(SUBJECTS)
def test_without_a_limit_the_spec_and_the_time_feature_have_the_episodes_length(subject):
    for env in (
        gymnasium.make(subject.id, **subject.arguments),
        buildworld.make_single(subject.id, **subject.arguments),
    ):
        steps = episode(TimeFeatureWrapper(bounded(env)))
        assert len(steps) - 1 == env.spec.max_episode_steps
        assert steps[-1][0][-1] == 0
        assert gymnasium.make(EnvSpec.from_json(env.spec.to_json())).unwrapped.settings == env.settings


@pytest.mark.parametrize("mode", [None, "sync"])
def test_a_limit_beyond_the_default_lengthens_the_episode(mode):
    def lengths(subject):
        env, vector = subject.make(max_episode_steps=600), subject.make_vec(mode, max_episode_steps=600)
        ends = [step[3].all() for step in run(vector, 600)[1:]]
        return len(episode(env)), len(episode(env.spec.make())), ends.index(True)

    assert lengths(GRID) == lengths(Subject("Pendulum-v1")) == (601, 601, 599)
    ends = [step[3].all() for step in run(GRID.make_vec(mode, horizon=9, max_episode_steps=10), 9)[1:]]
    assert ends.index(True) == 8
    assert len(episode(GRID.make(horizon=9))) == LIMIT + 1
    assert len(episode(GRID.make(horizon=9, max_episode_steps=-1))) == 10


def test_a_limit_beyond_a_given_horizon_leaves_it_as_it_is():
    env = GRID.make(horizon=20, max_episode_steps=1000)
    assert len(episode(env)) - 1 == env.unwrapped.spec.max_episode_steps == 20
    assert len(episode(env.unwrapped.spec.make(horizon=80))) - 1 == 80


@pytest.mark.parametrize("horizon", [10, 80])
def test_a_spec_is_remade_with_another_horizon(horizon):
    spec = wrappers.FlattenObservation(GRID.make(max_episode_steps=None)).spec
    env = gymnasium.make(pickle.loads(pickle.dumps(spec)), horizon=horizon)
    assert len(episode(env)) - 1 == env.spec.max_episode_steps == horizon
    for mode in (None, "sync"):
        vector = gymnasium.make_vec(GRID.make(max_episode_steps=None).spec, ROWS, mode, horizon=horizon)
        assert [step[3].all() for step in run(vector, horizon)[1:]].index(True) == horizon - 1


def test_a_remade_spec_keeps_a_limit_that_was_given_and_no_other():
    assert len(episode(gymnasium.make(GRID.make().spec, horizon=80))) - 1 == LIMIT
    spec = buildworld.make_single("BuildWorld-v0", max_episode_steps=60, **GRID.arguments).spec
    assert len(episode(spec.make())) - 1 == 60
    small, large = (
        gymnasium.make("buildworld/GuidedMaze-v0", size=size, **GRID.arguments) for size in (7, 21)
    )
    assert small.spec.make(size=21).horizon == large.horizon > small.horizon


def flat(wrapper, *arguments, using=wrappers, **keywords):
    return lambda env: wrapper(using.FlattenObservation(env), *arguments, **keywords)


def bounded(env):
    """One entry with finite bounds, which CartPole's velocities lack."""
    space = env.observation_space
    return wrappers.TransformObservation(
        env, lambda seen: np.tanh(flatten(space, seen)[:1], dtype="f"), Box(-1, 1, (1,))
    )


def drawn(wrapper, *arguments):
    return lambda env: wrapper(wrappers.AddRenderObservation(env), *arguments)


WRAPPERS = {
    "Autoreset": wrappers.Autoreset,
    "ClipReward": lambda env: wrappers.ClipReward(env, 0, 0.5),
    "DelayObservation": lambda env: wrappers.DelayObservation(env, 2),
    "DiscretizeObservation": lambda env: wrappers.DiscretizeObservation(bounded(env), 3),
    "DtypeObservation": lambda env: wrappers.DtypeObservation(bounded(env), np.int8),
    "FilterObservation": lambda env: wrappers.FilterObservation(
        wrappers.TimeAwareObservation(env, flatten=False), ["time"]
    ),
    "FlattenObservation": wrappers.FlattenObservation,
    "FrameStackObservation": lambda env: wrappers.FrameStackObservation(env, 3),
    "MaxAndSkipObservation": flat(wrappers.MaxAndSkipObservation, 2),
    "NormalizeObservation": flat(wrappers.NormalizeObservation),
    "NormalizeReward": wrappers.NormalizeReward,
    "OrderEnforcing": wrappers.OrderEnforcing,
    "PassiveEnvChecker": wrappers.PassiveEnvChecker,
    "RecordEpisodeStatistics": wrappers.RecordEpisodeStatistics,
    "RepeatAction": lambda env: wrappers.RepeatAction(env, 2),
    "RescaleObservation": lambda env: wrappers.RescaleObservation(bounded(env), np.float32(0), np.float32(1)),
    "ReshapeObservation": lambda env: wrappers.ReshapeObservation(bounded(env), (1, 1)),
    "StickyAction": lambda env: wrappers.StickyAction(env, 0.5),
    "TimeAwareObservation": lambda env: wrappers.TimeAwareObservation(
        env, flatten=False, normalize_time=True
    ),
    "TimeLimit": lambda env: wrappers.TimeLimit(env, 3),
    "TransformAction": lambda env: wrappers.TransformAction(env, copy.copy, env.action_space),
    "TransformObservation": bounded,
    "TransformReward": lambda env: wrappers.TransformReward(env, abs),
    "Monitor": Monitor,
}
BOX_WRAPPERS = {
    "ClipAction": wrappers.ClipAction,
    "DiscretizeAction": lambda env: wrappers.DiscretizeAction(env, 3),
    "RescaleAction": lambda env: wrappers.RescaleAction(env, np.float32(0), np.float32(1)),
}
PICTURE_WRAPPERS = {
    "AddRenderObservation": lambda env: wrappers.AddRenderObservation(env, render_only=False),
    "AddWhiteNoise": drawn(wrappers.AddWhiteNoise, 0.1),
    "GrayscaleObservation": drawn(wrappers.GrayscaleObservation),
    "HumanRendering": wrappers.HumanRendering,
    "ObstructView": drawn(wrappers.ObstructView, 0.1, 50),
    "RenderCollection": wrappers.RenderCollection,
}
UNTRIED = {
    *("AtariPreprocessing", "ArrayConversion", "JaxToNumpy", "JaxToTorch", "NumpyToTorch"),
    *("RecordVideo", "ResizeObservation"),
}
"""These need Atari, JAX, array-api-compat, OpenCV or MoviePy."""


@every_subject
@cases("wrap", WRAPPERS)
def test_gymnasiums_wrappers(subject, wrap):
    assert_as_reference(subject, lambda each: outline(wrap(each.make())))


@over([each for each in LONG if each.reference.id == "Pendulum-v1"])
@cases("wrap", BOX_WRAPPERS)
def test_gymnasiums_wrappers_of_continuous_actions(subject, wrap):
    assert_as_reference(subject, lambda each: outline(wrap(each.make())))


@over(LONG, quick=[GRID])
@cases("wrap", PICTURE_WRAPPERS)
def test_gymnasiums_wrappers_of_pictures(subject, wrap):
    assert_as_reference(
        subject, lambda each: outline(wrap(each.make(render_mode="rgb_array", max_episode_steps=1)))
    )


@over(SUBJECTS)
@pytest.mark.parametrize("make", [Subject.make, Subject.make_vec, Subject.own_sb3, Subject.sb3s_vector])
def test_an_assignment_that_would_change_nothing_is_refused(subject, make):
    env = make(subject)
    assign = getattr(env, "set_wrapper_attr", partial(setattr, env))
    if isinstance(env, vec_env.VecEnv):
        assign = env.set_attr if make is Subject.own_sb3 else partial(env.env_method, "set_wrapper_attr")
    for name in subject.make().unwrapped.settings:
        with pytest.raises(buildworld.SettingError, match=f"make another with {name}="):
            assign(name, 7)
    with pytest.raises(buildworld.SettingError, match=r"reset\(seed="):
        assign("np_random", np.random.default_rng(0))


# gymnasium.make_vec


def run(env, steps, seed=0):
    """A vector's results. It is reset where that is the user's job."""
    env.action_space.seed(0)
    results = [env.reset(seed=seed)]
    for _ in range(steps):
        results.append(step := copy.deepcopy(env.step(env.action_space.sample())))
        if env.metadata["autoreset_mode"] is AutoresetMode.DISABLED and (ended := step[2] | step[3]).any():
            results.append(env.reset(options={"reset_mask": ended}))
    return results


def vector_outline(env):
    def of(result):
        observation, *arrays, info = result
        ends = [arrays[0].shape, *arrays[1:]] if arrays else []
        common = [key for key in ("_final_obs", "_final_info", "_episode") if key in info]
        return observation in env.observation_space, ends, type(info), {key: info[key] for key in common}

    results = [of(result) for result in run(env, 2 * LIMIT + 2)]
    env.close()
    return env.num_envs, env.metadata["autoreset_mode"], results


def tuples_as_arrays(value):
    """Gymnasium's vectors keep tuples, such as a maze's `cell`, as objects. Ours stack them."""
    if isinstance(value, dict):
        return {key: tuples_as_arrays(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [tuples_as_arrays(each) for each in value]
    if isinstance(value, np.ndarray) and value.dtype == object:
        full = next(each for each in value if each is not None)
        if isinstance(full, tuple):
            return np.array([np.zeros_like(full) if each is None else each for each in value])
        return list(value)
    return value


@every_subject
@pytest.mark.parametrize("mode", [None, "sync"])
def test_gymnasiums_make_vec(subject, mode):
    def probe(each):
        env = each.make_vec(mode)
        twin = gymnasium.make_vec(EnvSpec.from_json(env.spec.to_json()))
        return type(twin) is type(env), same(run(twin, 7), run(env, 7)), vector_outline(env)

    assert_as_reference(subject, probe)


@over(LONG, quick=[GRID])
@every_mode
def test_gymnasiums_async_vector(subject, mode):
    assert_as_reference(
        subject, lambda each: vector_outline(each.make_vec("async", vector_kwargs={"autoreset_mode": mode}))
    )


@every_subject
@every_mode
def test_each_autoreset_mode(subject, mode):
    assert_as_reference(
        subject, lambda each: (each.own_vector(mode).autoreset_mode, vector_outline(each.own_vector(mode)))
    )


@over(SUBJECTS)
@every_mode
@pytest.mark.parametrize("seed", [7, [None, 3], [2**64 - 1, None], [None, None]], ids=str)
def test_our_vector_plays_the_episodes_of_gymnasiums(subject, mode, seed):
    ours, theirs = subject.own_vector(mode), subject.make_vec("sync", vector_kwargs={"autoreset_mode": mode})
    for env in (ours, theirs):
        run(env, 2, seed=1)
    np.testing.assert_equal(*(tuples_as_arrays(run(env, 2 * LIMIT + 2, seed)) for env in (ours, theirs)))


@every_mode
def test_rows_that_end_apart_play_the_episodes_of_gymnasiums_vector(mode):
    small = {"view": "cells", "layout": "S.\n.G\n", "horizon": 9}
    ours = buildworld.make_vector("Maze-v0", 4, autoreset_mode=mode, **small)
    theirs = gymnasium.make_vec(MAZE.id, 4, "sync", vector_kwargs={"autoreset_mode": mode}, **small)
    results = run(ours, 80)
    np.testing.assert_equal(tuples_as_arrays(results), tuples_as_arrays(run(theirs, 80)))
    assert any(0 < step[2].sum() < 4 for step in results if len(step) == 5)


@over(SUBJECTS)
def test_a_vector_takes_no_seed_for_a_row_from_its_first_reset(subject):
    observations, _ = subject.make_vec().reset(seed=[None, 3])
    np.testing.assert_equal(
        {key: each[1] for key, each in observations.items()}, subject.make().reset(seed=3)[0]
    )


def test_rows_without_a_seed_are_recorded(tmp_path):
    env = GRID.make_vec()
    with buildworld.record(env, tmp_path / "games"):
        run(env, LIMIT, seed=[None, 2**64 - 1])
    trajectory = buildworld.read_trajectory(tmp_path / "games")
    trajectory.verify()
    assert [episode.seed for episode in trajectory] == [None, 2**64 - 1]


def test_what_a_vector_cannot_do_is_refused():
    env = GRID.own_vector("Disabled")
    env.reset(seed=0)
    with pytest.raises(buildworld.SettingError, match="end together"):
        env.reset(options={"reset_mask": np.array([True, False])})
    for _ in range(LIMIT):
        env.step([0, 0])
    with pytest.raises(buildworld.EpisodeError, match="reset_mask"):
        env.step([0, 0])
    with pytest.raises(buildworld.SettingError, match="Did you mean 'SameStep'"):
        GRID.own_vector("same_step")


VECTOR_WRAPPERS = {
    "ClipReward": lambda env: wrappers.vector.ClipReward(env, 0, 0.5),
    "FlattenObservation": wrappers.vector.FlattenObservation,
    "NormalizeObservation": flat(wrappers.vector.NormalizeObservation, using=wrappers.vector),
    "NormalizeReward": wrappers.vector.NormalizeReward,
    "RecordEpisodeStatistics": wrappers.vector.RecordEpisodeStatistics,
    "TransformAction": lambda env: wrappers.vector.TransformAction(env, np.copy),
    "TransformObservation": lambda env: wrappers.vector.TransformObservation(env, copy.copy),
    "TransformReward": lambda env: wrappers.vector.TransformReward(env, abs),
}


@some_subjects
@every_mode
@cases("wrap", VECTOR_WRAPPERS)
def test_gymnasiums_vector_wrappers(subject, mode, wrap):
    def probe(each):
        try:
            env = wrap(each.own_vector(mode))
        except (AssertionError, ValueError) as error:  # some take only some modes
            return type(error)
        return vector_outline(env)

    assert_as_reference(subject, probe)


@over(SUBJECTS)
@every_mode
def test_infos_as_a_list_are_those_of_gymnasiums_vector(subject, mode):
    ours, theirs = subject.own_vector(mode), subject.make_vec("sync", vector_kwargs={"autoreset_mode": mode})
    np.testing.assert_equal(*(run(wrappers.vector.DictInfoToList(env), LIMIT + 2) for env in (ours, theirs)))


def test_no_standard_wrapper_is_forgotten():
    tried = {*WRAPPERS, *BOX_WRAPPERS, *PICTURE_WRAPPERS}
    assert set(wrappers.__all__) - tried - UNTRIED == {"vector"}


# Stable-Baselines3


def sb3_run(env, steps):
    env.seed(0)
    env.action_space.seed(0)
    return [env.reset(), *(env.step(np.array([env.action_space.sample()] * ROWS)) for _ in range(steps))]


def sb3_outline(env):
    def of(info):
        last = info.get("terminal_observation")
        return info["TimeLimit.truncated"], last is not None and last in env.observation_space

    steps = sb3_run(env, 2 * LIMIT + 1)[1:]
    env.close()
    return [(rewards.shape, dones, [of(info) for info in infos]) for _, rewards, dones, infos in steps]


def sb3_attributes(env):
    env.set_attr("note", 7)
    with pytest.raises(AttributeError):
        env.get_attr("nothing")
    with pytest.raises(AttributeError):
        env.env_method("nothing")
    with pytest.raises(IndexError):
        env.get_attr("render_mode", ROWS)
    return [
        *(env.get_attr("note"), env.get_attr("render_mode", 1), env.env_method("get_wrapper_attr", "note")),
        *(env.has_attr("note"), env.has_attr("nothing"), env.env_is_wrapped(wrappers.ClipReward, [0])),
        [spec.max_episode_steps for spec in env.get_attr("spec")],
        env.seed(5),
    ]


def sb3_pictures(env):
    sb3_run(env, 0)
    pictures = env.get_images()
    return len(pictures), same(env.env_method("render", indices=[1]), pictures[1:]), env.render().ndim


def sb3_evaluated(env):
    class Policy:
        def predict(self, observations, state, **_):
            return np.array([env.action_space.sample()] * ROWS), state

    env.seed(0)
    env.action_space.seed(0)
    return evaluate_policy(Policy(), env, 3, return_episode_rewards=True, warn=False)[1]


SB3_PROBES = {
    "step": sb3_outline,
    "attributes": sb3_attributes,
    "pictures": sb3_pictures,
    "evaluate_policy": sb3_evaluated,
    "VecCheckNan": lambda env: sb3_outline(vec_env.VecCheckNan(env, raise_exception=True)),
}


@every_subject
@pytest.mark.parametrize("make", [Subject.own_sb3, Subject.sb3s_vector])
@cases("probe", SB3_PROBES)
def test_sb3s_vector_methods(subject, make, probe):
    assert_as_reference(subject, lambda each: probe(make(each)))


@over(SUBJECTS)
def test_our_sb3_vector_answers_as_a_dummy_vec_env(subject):
    def probe(env):
        results = sb3_run(vec_env.VecNormalize(env, norm_obs=False), LIMIT + 2)
        return (
            dict(results[0]),
            results[1:],
            env.env_method("state"),
            env.env_method("world_state", indices=1),
        )

    np.testing.assert_equal(probe(subject.own_sb3()), probe(vec_env.DummyVecEnv([subject.make] * ROWS)))
    with pytest.raises(buildworld.SettingError, match="no reset of their own"):
        subject.own_sb3().env_method("reset")


@over([GRID, MAZE], quick=[])
def test_sb3s_spawned_workers(subject):
    spawned = {"kind": vec_env.SubprocVecEnv, "vec_env_kwargs": {"start_method": "spawn"}}
    assert_as_reference(subject, lambda each: sb3_outline(each.sb3s_vector(**spawned)))


# TorchRL


@pytest.fixture
def torchrl():
    """Importing it sets how every process is started, which is not for other tests to inherit."""
    method = multiprocessing.get_start_method(allow_none=True)
    with warnings.catch_warnings(action="ignore"):
        from torchrl import envs
    yield envs
    multiprocessing.set_start_method(method, force=True)


def torchrl_outline(env):
    env.set_seed(0)
    rollout = env.rollout(2 * LIMIT + 1, break_when_any_done=False)
    env.close()
    return rollout.batch_size, [rollout["next", key].numpy() for key in ("terminated", "truncated")]


def made_by_torchrl(subject, torchrl, more):
    return torchrl_outline(
        torchrl.GymEnv(subject.importing_id, max_episode_steps=LIMIT, **subject.arguments, **more)
    )


@every_subject
@pytest.mark.parametrize(
    "more", [{}, {"frame_skip": 2}, pytest.param({"from_pixels": True}, marks=pytest.mark.slow)], ids=str
)
def test_torchrls_gym_env(subject, more, torchrl):
    assert_as_reference(subject, made_by_torchrl, torchrl, more)


@over([GRID], quick=[])
def test_torchrls_workers(subject, torchrl):
    assert_as_reference(subject, made_by_torchrl, torchrl, {"num_workers": ROWS})


@every_subject
def test_torchrls_wrapper_of_a_vector_without_autoreset(subject, torchrl):
    assert_as_reference(
        subject, lambda each: torchrl_outline(torchrl.GymWrapper(each.own_vector("Disabled")))
    )


def test_torchrl_collects_the_episodes_that_the_vector_plays(torchrl):
    env, twin = torchrl.GymWrapper(FETCH.own_vector("Disabled")), FETCH.own_vector("Disabled")
    rollout = env.rollout(
        2 * LIMIT, break_when_any_done=False, auto_reset=False, tensordict=env.reset(seed=0)
    )
    twin.reset(seed=0)
    for step in rollout.unbind(1):
        observations, _, _, truncated, _ = twin.step(step["action"].numpy())
        np.testing.assert_equal(step["next", "observation"].numpy(), observations["observation"])
        if truncated.all():
            twin.reset()


def test_torchrl_takes_and_refuses_the_other_autoreset_modes_as_with_gymnasiums_environments(torchrl):
    assert_as_reference(MAZE, lambda each: torchrl_outline(torchrl.GymWrapper(each.own_vector("SameStep"))))
    for subject in (MAZE.reference, MAZE):
        with pytest.raises(RuntimeError, match="must be one of SAME_STEP or DISABLED"):
            torchrl.GymWrapper(subject.own_vector("NextStep"))
    for subject in (Subject("FrozenLake-v1"), GRID):  # it fills in zeros, which are not one-hot
        with pytest.raises(AssertionError, match="spec check failed"):
            torchrl.GymWrapper(subject.own_vector("SameStep"))


# Minari


@over(LONG, quick=[GRID, FETCH, MAZE])
@pytest.mark.filterwarnings("ignore:Implicitly cleaning up:ResourceWarning")
def test_minaris_collector(subject, tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    monkeypatch.setattr("secrets.randbits", lambda bits: 2**bits - 1)  # the collector's seed, at its highest

    def probe(each):
        env = minari.DataCollector(each.make(), record_infos=True, jpeg_encoding=False)
        played = [episode(env, seed) for seed in (0, None)]
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # it asks for an author
            dataset = env.create_dataset(f"{each.is_ours}-v0".lower())
        env.close()
        twin, seeds = (
            dataset.recover_environment(),
            [data["seed"] for data in dataset.storage.get_episode_metadata([0, 1])],
        )
        replays = [same(episode(twin, int(seed)), steps) for seed, steps in zip(seeds, played, strict=True)]
        return dataset.total_steps, [data.truncations for data in dataset], seeds, replays

    assert_as_reference(subject, probe)


# PettingZoo


@dataclass(frozen=True)
class Pair:
    id: str | None = None
    timing: str | None = None

    def __str__(self):
        return "-".join(filter(None, [self.id, self.timing]))

    @property
    def reference(self):
        return Pair()

    def make(self, kind, **more):
        if self.id is None:
            return {"aec": mpe.env, "parallel": mpe.parallel_env}[kind](max_cycles=LIMIT, **more)
        settings = {"timing": self.timing} if self.timing else {}
        return pettingzoo.make(kind, f"buildworld/{self.id}", max_cycles=LIMIT, **settings, **more)


WITH_CHANNEL = ["BuildWorld-v0", "FetchStack-v0", "GuidedMaze-v0"]
SIMULTANEOUS = [Pair(id, "simultaneous") for id in WITH_CHANNEL]
IN_TURNS = [Pair(id) for id in PAIRED]


def sampler(env):
    spaces = {agent: copy.deepcopy(env.action_space(agent)) for agent in env.possible_agents}
    for space in spaces.values():
        space.seed(0)
    return lambda agent: spaces[agent].sample()


def parallel_episode(env):
    sample, steps = sampler(env), [env.reset(seed=0)]
    while env.agents:
        steps.append(env.step({agent: sample(agent) for agent in env.agents}))
    return steps


def aec_episode(env):
    sample, steps = sampler(env), []
    env.reset(seed=0)
    for agent in env.agent_iter():
        steps.append((agent, *env.last()))
        env.step(None if any(steps[-1][3:5]) else sample(agent))
    return steps


def zoo_outline(env):
    """An episode without its values, and with numbers for the agents' names."""
    agents = env.possible_agents
    if isinstance(env, pettingzoo.AECEnv):
        steps = [
            (
                agents.index(agent),
                seen in env.observation_space(agent),
                np.isscalar(reward),
                *ends,
                type(info),
            )
            for agent, seen, reward, *ends, info in aec_episode(env)
        ]
    else:
        steps = [
            [
                (
                    seen[agent] in env.observation_space(agent),
                    *(part[agent] for part in rest[1:3]),
                    type(rest[-1][agent]),
                )
                for agent in agents
            ]
            for seen, *rest in parallel_episode(env)
        ]
    return steps, env.agents, env.max_num_agents, env.state() in env.unwrapped.state_space


CONVERSIONS = {
    "parallel": lambda pair: pair.make("parallel"),
    "parallel_to_aec": lambda pair: conversions.parallel_to_aec(pair.make("parallel")),
    "there and back": lambda pair: conversions.aec_to_parallel_wrapper(
        conversions.parallel_to_aec(pair.make("parallel"))
    ),
}
CYCLIC_CONVERSIONS = {
    "aec": lambda pair: pair.make("aec"),
    "turn_based_aec_to_parallel": lambda pair: conversions.turn_based_aec_to_parallel(pair.make("aec")),
}


@over(SIMULTANEOUS + IN_TURNS)
@cases("convert", CONVERSIONS)
def test_pettingzoos_conversions_of_a_parallel_env(subject, convert):
    assert_as_reference(subject, lambda pair: zoo_outline(convert(pair)))


@over(SIMULTANEOUS + [Pair(id) for id in WITH_CHANNEL])
@cases("convert", CYCLIC_CONVERSIONS)
def test_pettingzoos_conversions_of_an_aec_env(subject, convert):
    assert_as_reference(subject, lambda pair: zoo_outline(convert(pair)))


@over(SIMULTANEOUS)
def test_simultaneous_timing_converts_to_the_same_episodes_either_way(subject):
    def probe(pair):
        parallel, aec = pair.make("parallel"), pair.make("aec")
        np.testing.assert_equal(
            parallel_episode(conversions.aec_to_parallel(aec)), parallel_episode(parallel)
        )
        np.testing.assert_equal(aec_episode(conversions.parallel_to_aec(parallel)), aec_episode(aec))
        return zoo_outline(conversions.aec_to_parallel(aec))

    assert_as_reference(subject, probe)


@over(IN_TURNS)
def test_turns_are_not_taken_for_a_cycle_and_convert_one_step_a_turn(subject):
    with pytest.raises(AssertionError, match="should only update once at the end of each cycle"):
        conversions.aec_to_parallel(subject.make("aec"))
    ours = buildworld.make(subject.id, horizon=3)
    converted = conversions.turn_based_aec_to_parallel(buildworld.make_aec(subject.id, horizon=3))
    np.testing.assert_equal(*([step[:-1] for step in parallel_episode(env)] for env in (converted, ours)))


ZOO_ARGUMENTS = {"delay": 1, "dtype": np.float64, "memory": 2, "num_episodes": 2, "num_frames": 2}
ZOO_ARGUMENTS |= {"no_op_action": 0, "repeat_action_probability": 0.5}
ZOO_UNTRIED = (
    *("RecordVideo", "ColorReduction", "CaptureStdout", "TerminateIllegal", "AgentIndicator"),
    *("ClipOutOfBounds", "ScaleAction", "NanZeros", "Rescale", "Reshape", "Pad"),
)
"""These need MoviePy, or spaces or a render mode that ours or MPE's do not have."""


@over(SIMULTANEOUS, quick=SIMULTANEOUS[:1])
@pytest.mark.parametrize("name", [name for name in zoo_wrappers.__all__ if not name.startswith(ZOO_UNTRIED)])
def test_pettingzoos_wrappers(subject, name):
    wrapper = getattr(zoo_wrappers, name)
    asked = inspect.signature(wrapper).parameters
    arguments = {key: value for key, value in ZOO_ARGUMENTS.items() if key in asked}

    def probe(pair):
        if "Parallel" in name:
            return zoo_outline(
                wrapper(zoo_wrappers.FlattenObservationParallelV1(pair.make("parallel")), **arguments)
            )
        return zoo_outline(wrapper(zoo_wrappers.FlattenObservationV1(pair.make("aec")), **arguments))

    assert_as_reference(subject, probe)


@over(SIMULTANEOUS)
@pytest.mark.parametrize("kind", ["aec", "parallel"])
def test_torchrls_wrapper_of_pettingzoo(subject, kind, torchrl):
    def probe(pair):
        env = torchrl.PettingZooWrapper(pair.make(kind), use_mask=kind == "aec", return_state=True)
        env.set_seed(0)
        return env.rollout(4 * LIMIT)["next", "done"].numpy()

    assert_as_reference(subject, probe)


def test_the_limit_of_an_id_that_a_user_registers_over_ours_is_the_horizon(monkeypatch):
    ours = gymnasium.make("buildworld/BuildWorld-v0", role="architect", partner="oracle").spec
    spec = gymnasium.envs.registration.EnvSpec(
        "Long-v0", ours.entry_point, max_episode_steps=77, kwargs=ours.kwargs
    )
    monkeypatch.setitem(gymnasium.registry, "Long-v0", spec)
    assert gymnasium.make("Long-v0").unwrapped.problem.horizon == 77
