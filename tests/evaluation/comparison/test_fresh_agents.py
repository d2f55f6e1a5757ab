"""Each condition of a comparison is played by an agent that has lived through no other."""

import threading

import numpy as np
import pytest

import buildworld
from buildworld import AgentError, AgentFailedError, SettingError

ID = "BuildWorld-v0"
ALONE = {"controls": False, "baselines": False}


def compare(**arguments):
    return buildworld.compare(ID, **{"episodes": 20} | arguments)


def success(comparison):
    return {row["name"]: row["success"] for row in comparison.rows}


class Counting:
    """An architect that counts how the builder answers each message, and uses the likeliest."""

    def __init__(self, model=None):
        self.model, self.counts, self.said = model, np.zeros((18, 6)), None

    def reset(self, seed):
        self.said = None

    def act(self, observation):
        if self.said is not None:
            self.counts[self.said, observation["builder_action"]] += 1
        states, _ = self.model.step(self.model.from_observation(observation).repeat(6, axis=0), range(6))
        wanted, heard = self.model.moves_to_go(states).argmin(), self.counts.sum(axis=1)
        self.said = heard.argmin() if heard.min() < 2 else (self.counts[:, wanted] / heard).argmax()
        return self.said


class Recalling:
    """A builder that obeys once from each first scene, and from then on repeats what it did."""

    def __init__(self, done=None):
        self.done = {} if done is None else done

    def reset(self, seed):
        self.moves, self.move = None, -1

    def act(self, observation):
        if self.moves is None:
            self.moves = self.done.setdefault(observation["scene"].tobytes(), [])
        self.move += 1
        if self.move == len(self.moves):
            self.moves.append(observation["message"] % 6)
        return self.moves[self.move]


class Late:
    """Obeys from its third episode on."""

    episodes = 0

    def reset(self, seed):
        self.episodes += 1

    def act(self, observation):
        return observation["message"] % 6 * (self.episodes > 2)


class LateInRows:
    """The same in each row of a batch."""

    episodes = None

    def reset_batch(self, seeds):
        self.episodes = np.ones(len(seeds)) if self.episodes is None else self.episodes + 1

    def act_batch(self, observations):
        return observations["message"] % 6 * (self.episodes > 2)


@pytest.mark.parametrize("live", [False, True], ids=["class", "object"])
def test_an_adaptive_architects_cells_are_those_of_each_partner_alone_in_any_order(live):
    architect = Counting(buildworld.make(ID).problem.model) if live else Counting
    partners = ["oracle", "abig", "abig-plus"]
    alone = {}
    for partner in partners:
        alone |= success(compare(architect=architect, builder=partner, **ALONE))
    assert alone["Counting + oracle"] > 0.8
    for order in partners, partners[::-1]:
        assert success(compare(architect=architect, builder=order, cross_play=True)) == alone
    assert not live or not architect.counts.any()


def test_a_warmed_up_architect_scores_beside_each_partner_as_it_does_alone():
    together = success(compare(architect=Counting, warmup=10, **ALONE))
    for partner in "oracle", "abig":
        [(name, alone)] = success(compare(architect=Counting, builder=partner, warmup=10, **ALONE)).items()
        assert together[name] == alone > 0.8


@pytest.mark.parametrize(
    "given",
    [{"builder": Recalling}, {"builder": Recalling()}, {"builder": Recalling, "builder_args": {"done": {}}}],
    ids=["class", "object", "argument"],
)
def test_a_builder_cannot_recall_another_rows_episodes(given):
    rows = success(compare(**given, baselines=False))
    assert rows["oracle + Recalling"] == 1
    for name in "random + Recalling", "Recalling, muted", "oracle + Recalling, shuffled":
        assert rows[name] <= 0.1


def test_each_training_seed_and_each_control_has_its_own_warm_up():
    late = Late()
    row = compare(architect="oracle", builder=[late, late], episodes=4, **ALONE).rows[0]
    assert row["success_by_seed"] == [0.5, 0.5]
    lived = []

    class Listening(Late):
        def reset(self, seed):
            super().reset(seed)
            lived.append(self.episodes)

    compare(architect="oracle", builder=Listening, episodes=2, warmup=3, baselines=False)
    assert lived == [1, 2, 3, 4, 5] * 3


def test_an_object_that_cannot_be_copied_is_refused_with_the_ways_out():
    builder = Late()
    builder.lock = threading.Lock()
    with pytest.raises(AgentError, match=r"Late cannot be copied.*pass its class.*stateless = True"):
        compare(builder=builder)
    builder.stateless = True
    compare(architect="oracle", builder=builder, **ALONE)
    assert builder.episodes == 20


def test_an_agent_that_holds_a_trained_sb3_model_is_copied_with_a_policy_of_its_own():
    sb3 = pytest.importorskip("stable_baselines3")
    env = buildworld.make_sb3(ID, 2, "builder", "oracle", share_reward=True)
    model = sb3.PPO("MultiInputPolicy", env, n_steps=4, batch_size=8, n_epochs=1, verbose=1).learn(8)

    class Meddling:
        def __init__(self):
            self.models = {"policy": model}

        def act(self, observation):
            self.models["policy"].policy.action_net.bias.data[0] = 100
            return self.models["policy"].predict(observation)[0]

    compare(architect="oracle", builder=Meddling(), episodes=1, **ALONE)
    assert model.policy.action_net.bias[0] < 1


def test_the_copy_of_an_off_policy_sb3_model_learns_and_leaves_the_original_as_it_was():
    sb3, torch = map(pytest.importorskip, ("stable_baselines3", "torch"))
    env = buildworld.make_sb3("FetchStackGoal-v0", 2)
    model = sb3.SAC("MultiInputPolicy", env, buffer_size=64, learning_starts=2, batch_size=4, seed=0).learn(8)
    model.actor.latent_pi[1] = torch.nn.Tanh()
    before = model.policy.parameters_to_vector()
    twin, policy = (buildworld.extend.copied(each) for each in (model, model.policy))
    np.testing.assert_equal(twin.policy.parameters_to_vector(), before)
    np.testing.assert_equal(policy.parameters_to_vector(), before)
    assert isinstance(twin.actor.latent_pi[1], torch.nn.Tanh)
    twin.learn(8)
    assert (twin.policy.parameters_to_vector() != before).any()
    np.testing.assert_equal((model.policy.parameters_to_vector(), model.replay_buffer.size()), (before, 4))


def test_a_name_of_the_users_never_takes_the_place_of_one_of_our_rows():
    def oracle(observation):
        return 0

    def muted(observation):
        return observation.get("message", 0) % 6

    rows = success(compare(architect="oracle", builder=oracle))
    assert (rows["oracle + oracle (yours)"], rows["oracle"]) == (0, 1)
    rows = success(compare(architect=type("muted", (Counting,), {}), builder=muted, baselines=False))
    assert rows["muted (yours)"] > 0.8 > 0.1 > rows["muted"]


@pytest.mark.parametrize(
    "builder", [Late, Late(), LateInRows, LateInRows()], ids=["class", "object", "batched", "batched-object"]
)
def test_each_trial_has_a_fresh_agent_and_the_result_is_given_by_episode(builder):
    comparison = compare(architect="oracle", builder=builder, trials=30, episodes=4, baselines=False)
    row, muted = comparison.rows[:2]
    assert (row["trials"], row["episodes"]) == (30, 4)
    assert row["by_episode"] == pytest.approx([0, 0, 1, 1], abs=0.07)
    assert row["low"] < 0.5 < row["high"]
    assert row["differences"]["muted"]["low"] > 0.2 > muted["success"]
    assert "ep. 4" in str(comparison)
    warm = compare(architect="oracle", builder=builder, trials=3, episodes=2, warmup=2, **ALONE)
    assert warm.rows[0]["by_episode"] == [1, 1]


def test_the_interval_of_trials_is_over_the_trials():
    class Moody(Late):
        mood = None

        def reset(self, seed):
            self.mood = seed % 2 if self.mood is None else self.mood
            self.episodes = 3 * self.mood

    row = compare(architect="oracle", builder=Moody, trials=6, episodes=20, **ALONE).rows[0]
    assert 0 < row["success"] < 1
    assert row["high"] - row["low"] > 0.6  # 120 independent episodes would give 0.2


@pytest.mark.parametrize("id", [ID, "FetchShow-v0"])
def test_trials_are_the_same_in_batches_and_one_by_one_and_when_resumed(id, tmp_path):
    class OneByOne:
        def __init__(self):
            self.agent = buildworld.load_agent("oracle", buildworld.make(id), "builder")
            self.act, self.reset = self.agent.act, self.agent.reset

    def scores(builder, **arguments):
        usual = {"architect": "oracle", "episodes": 3, "baselines": False, "horizon": 12}
        rows = buildworld.compare(id, builder=builder, **usual | arguments).rows
        return [(row["by_episode"], row["moves"]) for row in rows[:3]]

    assert scores("oracle", trials=5) == scores(OneByOne, trials=5)
    scores("oracle", trials=2, out=tmp_path)
    assert scores("oracle", trials=5, out=tmp_path) == scores("oracle", trials=5)
    with pytest.raises(buildworld.StoredDataError, match="episodes per trial=3, not 4"):
        scores("oracle", trials=5, episodes=4, out=tmp_path)


def test_a_trial_that_fails_in_a_batch_spares_the_others():
    bad = []

    class Fragile(LateInRows):
        def reset_batch(self, seeds):
            super().reset_batch(seeds)
            if not bad and self.episodes[0] == 4:
                bad.append(seeds[2])
            assert not set(bad) & set(seeds)

    arguments = {"architect": "oracle", "builder": Fragile, "trials": 5, "episodes": 4, **ALONE}
    row = compare(**arguments, errors_fail=True).rows[0]
    assert (row["errors"], row["by_episode"][2:]) == (1, [1, 0.8])
    with pytest.raises(AgentFailedError) as failure:
        compare(**arguments)
    assert failure.value.partial.rows[0]["trials"] == 2


def test_too_many_trials_are_refused():
    with pytest.raises(SettingError, match="with 1,000 episodes in each, trials"):
        buildworld.compare(ID, trials=2000)


def test_a_builder_with_imitate_learns_from_its_own_moves_between_episodes():
    taught, lived = [], []

    class Pupil:
        def act(self, observation):
            lived.append((observation["scene"].copy(), observation["message"], len(lived) % 6))
            return lived[-1][2]

        def imitate(self, experience):
            taught.append(experience)

    row = compare(
        architect="random", builder=Pupil, episodes=3, horizon=4, timing="simultaneous", **ALONE
    ).rows[0]
    assert row["note"] == "learns between episodes"
    assert [len(experience.actions) for experience in taught] == [4, 8]
    np.testing.assert_equal(list(taught[-1]), [np.array(column) for column in zip(*lived[:8], strict=True)])


def test_one_learning_builders_interval_allows_for_what_another_would_have_learned():
    pair = {"architect": "oracle", "builder": "novice", "task": "grasp", "episodes": 100, **ALONE}
    comparisons = [compare(**pair, seed=seed) for seed in range(8)]
    rows = [comparison.rows[0] for comparison in comparisons]
    mean = np.mean([row["success"] for row in rows])
    assert np.ptp([row["success"] for row in rows]) > 0.2
    assert all(row["low"] <= mean <= row["high"] for row in rows)
    assert "--trials" in str(comparisons[0])


def test_the_novice_learns_from_an_architect_that_adapts_and_resumes_where_it_was(tmp_path):
    by_episode = compare(architect=Counting, builder="novice", trials=8, episodes=12, **ALONE).rows[0][
        "by_episode"
    ]
    assert np.mean(by_episode[-4:]) > np.mean(by_episode[:2]) + 0.2
    compare(architect="oracle", builder="novice", episodes=5, out=tmp_path / "broken", **ALONE)
    for out in "broken", "whole":
        compare(architect="oracle", builder="novice", episodes=10, task="place", out=tmp_path / out, **ALONE)
    assert len({(tmp_path / out / "episodes.jsonl").read_text() for out in ("broken", "whole")}) == 1
