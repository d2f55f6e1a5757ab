import copy
import itertools

import numpy as np
import pytest

import buildworld
from buildworld.conventions import SUITES, Scenario, good_actions, named
from buildworld.core import registry
from buildworld_baselines.bayes.codes import condition_dealt, condition_free
from buildworld_baselines.bayes.goals import look_ahead

SUITE = SUITES["first-contact-v0"]
ARCHITECT, BUILDER = ROLES = "architect", "builder"
ENTRIES = [("bayes", BUILDER), ("bayes", ARCHITECT), ("prober", ARCHITECT)]


def held(name, role, scenario, trials=6, rows=slice(None)):
    """On the practice split. The agent is not told of noise or lost messages."""
    scenario = SUITE.scenario(scenario) if isinstance(scenario, str) else scenario
    seeds = SUITE.seeds(scenario, "practice", trials=trials)
    seeds = type(seeds)(*(part[rows] for part in seeds))
    if name == "matched":
        return SUITE.play(scenario, *scenario.matched("practice"), seeds)
    clear = scenario.problem.changed(noise=0.0, message_every=1)
    pair = buildworld.load_agent(name, clear, role), scenario.partner(role, "practice")
    return SUITE.play(scenario, *(pair if role == ARCHITECT else pair[::-1]), seeds)


def score(name, role, scenario, episodes=slice(None), trials=6):
    return np.divide(*(held(each, role, scenario, trials)[:, episodes].mean() for each in (name, "matched")))


def test_a_dealt_codes_marginals_are_close_to_the_exact_posterior():
    rng, noise = np.random.default_rng(0), 0.1
    codes = np.array(list(itertools.permutations(range(6), 3)))  # the symbols of three meanings
    exact, capacity = np.ones(len(codes)), np.array([1.0, 1, 1, 3])
    owners = np.repeat(capacity[:, None] / 6, 6, axis=1).astype(np.float32)
    for step in range(12):
        meant = np.zeros(4)
        meant[rng.choice(3, 2, replace=False)] = 0.5
        symbol = [4, 0, 2][rng.choice(4, p=meant)]
        likelihood = (1 - noise) * (codes == symbol) @ meant[:3] + noise / 6
        expected = exact @ likelihood / exact.sum()
        exact *= likelihood
        given = (1 - noise) * meant + noise / 6
        evidence = condition_dealt(owners, capacity, symbol, given, np.empty(6, np.float32))
        assert evidence == pytest.approx(expected, abs=1e-6 if step == 0 else 0.12)
    marginals = np.array([np.bincount(column, exact, 6) for column in codes.T]) / exact.sum()
    assert np.abs(owners[:3] - marginals).max() < 0.12
    assert owners[:3].argmax(axis=1).tolist() == [4, 0, 2]


def test_a_free_code_gives_a_distribution_and_learns_uneven_synonyms():
    code = np.full((3, 5), 1 / 3, np.float32), np.full(5, 0.3, np.float32), np.ones(3, np.float32)
    meant, scratch = np.eye(3)[:2] * 0.97 + 0.01, np.empty(5, np.float32)
    for meaning, symbol in [(0, 1), (0, 1), (1, 4), (0, 3), (0, 1)] * 8:
        condition_free(*code, symbol, meant[meaning], scratch)
    probs = [condition_free(*copy.deepcopy(code), symbol, meant[0], scratch) for symbol in range(5)]
    assert sum(probs) == pytest.approx(1, abs=1e-5)
    assert probs == pytest.approx([0, 0.75, 0, 0.25, 0], abs=0.03)


@pytest.mark.parametrize("scenario", ["patterns", "table"])
def test_it_judges_moves_as_the_conventions_do(scenario):
    scenario = SUITE.scenario(scenario)
    rules, env = buildworld.Rulebook(scenario.problem), buildworld.make(scenario.id, **scenario.settings)
    goals = rules.draw_goals(200, 0)
    for seed in range(5):
        scene = env.reset(seed=seed)[0][BUILDER]["scene"]
        states, found = (
            rules.states(scene, goals),
            look_ahead(rules.model, scene, goals, env.problem.no_action()),
        )
        assert np.array_equal(found.good, good_actions(rules.model, states))
        assert np.array_equal(found.moves_to_go, rules.model.moves_to_go(states))


@pytest.mark.parametrize("scenario", ["commands", "feedback", "mixed"])
def test_the_builder_works_out_a_clean_code_in_its_first_episode(scenario):
    assert held("bayes", BUILDER, scenario)[:, 0].any(axis=1).all()
    assert score("bayes", BUILDER, scenario) > 0.9


@pytest.mark.parametrize(
    "scenario", ["noisy-commands", "noisy-feedback", "drift", "rare", "abig-plus", "table-feedback"]
)
def test_the_builder_follows_harder_partners(scenario):
    assert score("bayes", BUILDER, scenario) > 0.8


@pytest.mark.parametrize("scenario", ["patterns", "patterns-feedback"])
def test_the_builder_tells_thousands_of_goals_apart(scenario):
    assert score("bayes", BUILDER, scenario, trials=2) > 0.8


def test_the_builder_decodes_commands_without_a_map():
    assert buildworld.load_agent("bayes", SUITE.scenario("maze").problem, BUILDER).rules is None
    assert score("bayes", BUILDER, "maze", slice(2, None), trials=12) > 0.7


@pytest.mark.parametrize(
    "scenario",
    ["commands", "feedback", "mixed", "noisy-commands", "noisy-feedback", "drift", "rare", "mappo"],
)
def test_the_architect_guides_a_stranger_by_the_last_episode(scenario):
    assert score("bayes", ARCHITECT, scenario, 3) > 0.65


def test_prober_finds_commands_and_not_feedback():
    assert score("prober", ARCHITECT, "commands", slice(1, None)) > 0.9
    assert score("prober", ARCHITECT, "rare", 3, trials=20) > 0.6
    assert score("prober", ARCHITECT, "feedback") < 0.3


@pytest.mark.parametrize(("name", "role"), ENTRIES)
@pytest.mark.parametrize("scenario", ["noisy-feedback", "noisy-commands", "maze"])
def test_a_row_plays_as_it_would_alone(name, role, scenario):
    together = held(name, role, scenario, trials=3)
    assert np.array_equal(together[2:], held(name, role, scenario, trials=3, rows=slice(2, 3)))


@pytest.mark.parametrize(("name", "role"), ENTRIES)
def test_a_copy_goes_on_as_the_original_would_and_shares_nothing(name, role):
    env = buildworld.make("BuildWorld-v0", noise=0.2)
    pair = {each: buildworld.load_agent(name if each == role else "mixed", env, each) for each in ROLES}

    def play(pair, seed):
        seen, answers = env.reset(seed=seed)[0], []
        for agent in pair.values():
            agent.reset(seed)
        while env.agents:
            answers.append(pair[env.turn].act(seen[env.turn]))
            seen = env.step({env.turn: answers[-1]})[0]
        return answers

    first = play(pair, 0)
    twins = copy.deepcopy(pair)
    again = play(pair, 0)
    assert again != first
    assert play(twins, 0) == again


@pytest.mark.parametrize("role", ROLES)
@pytest.mark.parametrize("convention", [named.COMMANDS, named.FEEDBACK], ids=["commands", "feedback"])
def test_it_plays_a_world_of_the_users_own(repository, monkeypatch, role, convention):
    corridor = buildworld.load_object(f"{repository}/examples/corridor.py:corridor")
    monkeypatch.setitem(registry._worlds, "Own-v0", corridor)
    assert score("bayes", role, Scenario("own", (), convention, {"messages": 6}, "Own-v0"), 3) > 0.85


@pytest.mark.parametrize(("name", "role"), ENTRIES)
@pytest.mark.parametrize("messages", [1, 2, 6, 4096])
def test_any_vocabulary_is_played(name, role, messages):
    partner = "oracle" if messages == 6 else "random"
    pair = {each: name if each == role else partner for each in ROLES}
    options = {"messages": messages, "horizon": 40 if messages == 6 else 4}
    batch = buildworld.make_batch("BuildWorld-v0", 2, **options)
    agents = {each: buildworld.load_agent(spec, batch, each) for each, spec in pair.items()}
    batch.reset(seed=0)
    while not batch.done.all():
        batch.step(agents[batch.turn].act_batch(batch.observe(batch.turn)))
    assert batch.success.all() or partner == "random"


@pytest.mark.parametrize(("name", "role"), ENTRIES)
@pytest.mark.parametrize(
    ("id", "settings", "cause"),
    [
        ("FetchStack-v0", {"control": "continuous"}, "discrete actions"),
        ("FetchTell-v0", {"control": "skills"}, "a channel of symbols"),
        ("BuildWorld-v0", {"timing": "simultaneous"}, "timing='turns'"),
    ],
)
def test_what_it_cannot_play_is_refused_with_the_cause(name, role, id, settings, cause):
    with pytest.raises(buildworld.UnfitError, match=f"{name} needs .*{cause}"):
        buildworld.load_agent(name, buildworld.make(id, **settings), role)
