"""Who plays in a comparison: the user's pairs, their controls, and the baselines."""

import itertools
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from ..agents.loading import load, shipped_agents
from ..agents.protocol import Agent, BatchAgent, Origin
from ..core.code import plain_spec
from ..core.errors import MissingExtraError, SettingError, UnfitError
from ..core.problem import Problem
from ..core.world import ARCHITECT, BUILDER, ROLES


@dataclass(frozen=True, eq=False)
class Player:
    name: str
    agent: Agent

    @property
    def note(self) -> str | None:
        return self.agent.note if isinstance(self.agent, BatchAgent) else None


@dataclass(frozen=True)
class Entry:
    """One row of the table, with an architect and a builder for each training seed."""

    name: str
    kind: Literal["pair", "control", "baseline"]
    architects: tuple[Player, ...]
    """Empty where the builder hears no architect: in a control, or on an id without one."""
    builders: tuple[Player, ...]
    control_of: "Entry | None" = None
    shuffled: bool = False
    """Whether a control hears its pair's messages, each in another episode, or none."""

    @property
    def reference(self) -> dict[str, Any] | None:
        """The scores over training seeds, where this is a shipped pair as it was trained."""
        agents = [player.agent for player in (*self.architects, *self.builders)]
        references = [agent.reference if isinstance(agent, BatchAgent) else None for agent in agents]
        as_trained = self.kind != "control" and self.name == self.builders[0].name
        return references[0] if as_trained and all(references) else None


@dataclass
class Lineup:
    entries: list[Entry] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def as_specs(given: Any) -> list[Any]:
    return [] if given is None else list(given) if isinstance(given, list | tuple) else [given]


def name_of(spec: Any) -> str:
    if isinstance(spec, str | os.PathLike):
        return plain_spec(os.fspath(spec))
    if isinstance(spec, BatchAgent) and spec.origin:
        return str(spec.origin.run.path)
    return str(getattr(spec, "__name__", type(spec).__name__))


def _refuse_unlike(specs: list[Any], players: list[Player]) -> None:
    """Several agents in one role are averaged as training seeds, which they had better be."""
    advice = (
        "Several agents in a role are taken as training seeds: compare these one by one, or use cross-play"
    )
    for spec in specs if len(specs) > 1 else ():
        if isinstance(spec, str) and spec in shipped_agents():
            raise SettingError(f"{spec} is not one of several runs. {advice}")
    runs = [
        origin.run
        for player in players
        if isinstance(origin := getattr(player.agent, "origin", None), Origin)
    ]
    for run, other in itertools.combinations(runs, 2):
        ours, theirs = (
            {"algorithm": each.algorithm, "code": each.code, **each.settings, **each.config}
            for each in (run, other)
        )
        differing = [name for name in ours if ours[name] != theirs.get(name, ours[name]) and name != "device"]
        if differing or run.seed == other.seed:
            how = f"differ in {differing[0]}" if differing else f"both have seed {run.seed}"
            raise SettingError(f"{run.path} and {other.path} {how}. {advice}")


def _players(specs: list[Any], problem: Problem, role: str, arguments: Mapping[str, Any]) -> list[Player]:
    names = [name_of(spec) for spec in specs]
    names = [f"{name} #{at + 1}" if names.count(name) > 1 else name for at, name in enumerate(names)]
    agents = [load(spec, problem, role, arguments) for spec in specs]
    return [Player(name, agent) for name, agent in zip(names, agents, strict=True)]


def _group_name(players: list[Player]) -> str:
    if len(players) == 1:
        return players[0].name
    return os.path.commonprefix([player.name for player in players]) + "*"  # noqa: RUF071 - not paths alone


def _pair(architects: list[Player], builders: list[Player]) -> Entry:
    seeds = max(len(architects), len(builders))
    if min(len(architects), len(builders)) not in (1, seeds):
        raise SettingError(
            f"{len(architects)} architects cannot be paired with {len(builders)} builders: "
            "give one of each for every training seed, or ask for cross-play"
        )
    name = " + ".join(dict.fromkeys(map(_group_name, (architects, builders))))
    architects, builders = (players * (seeds // len(players)) for players in (architects, builders))
    return Entry(name, "pair", tuple(architects), tuple(builders))


class _Shipped:
    """Loads each named agent once, and notes why one cannot play."""

    def __init__(self, problem: Problem, notes: list[str]) -> None:
        self._problem, self._notes = problem, notes
        self._loaded: dict[tuple[str, str], list[Player]] = {}

    def __call__(self, name: str, role: str) -> list[Player]:
        if (name, role) not in self._loaded:
            try:
                self._loaded[name, role] = _players([name], self._problem, role, {})
            except (UnfitError, MissingExtraError) as reason:
                self._loaded[name, role] = []
                if (note := f"{name} is left out: {reason}") not in self._notes:
                    self._notes.append(note)
        return self._loaded[name, role]


def _controls(pairs: list[Entry], shuffle: bool) -> list[Entry]:
    controls: dict[str, Entry] = {}
    for pair in pairs:
        alone = len(pairs) == 1
        # A muted builder plays the same whoever its architect is.
        name = "muted" if alone else f"{_group_name(list(dict.fromkeys(pair.builders)))}, muted"
        controls[name] = controls.get(name) or Entry(name, "control", (), pair.builders, pair)
        if shuffle:
            name = "shuffled" if alone else f"{pair.name}, shuffled"
            controls[name] = Entry(name, "control", (), pair.builders, pair, shuffled=True)
    return list(controls.values())


def line_up(
    problem: Problem,
    specs: Mapping[str, list[Any]],
    arguments: Mapping[str, Mapping[str, Any]],
    *,
    controls: bool,
    shuffle: bool,
    baselines: bool,
) -> Lineup:
    lineup = Lineup()
    shipped = _Shipped(problem, lineup.notes)
    named = {name: each for name, each in shipped_agents().items() if each.plays(problem)}
    own = {role: _players(specs[role], problem, role, arguments[role]) for role in ROLES}
    for role in ROLES:
        _refuse_unlike(specs[role], own[role])
    if problem.solo and own[BUILDER]:
        lineup.entries.append(Entry(_group_name(own[BUILDER]), "pair", (), tuple(own[BUILDER])))
    elif all(own.values()):
        lineup.entries.append(_pair(own[ARCHITECT], own[BUILDER]))
    elif any(own.values()):
        empty = BUILDER if own[ARCHITECT] else ARCHITECT
        partners = [name for name, each in named.items() if each.partner and empty in each.roles]
        for name in sorted(partners, key=lambda name: name == "random"):
            if partner := shipped(name, empty):
                lineup.entries.append(_pair(own[ARCHITECT] or partner, own[BUILDER] or partner))
    if controls and not problem.solo:
        lineup.entries += _controls(lineup.entries, shuffle)
    for name, each in named.items():
        architect = name if ARCHITECT in each.roles and not problem.solo else each.pairs_with
        label = f"{architect} + {name}" if each.pairs_with else name
        if BUILDER not in each.roles or not (controls if each.control else baselines):
            continue
        if any(entry.name == label for entry in lineup.entries):
            continue
        architects = shipped(architect, ARCHITECT) if architect else []
        if (architects or not architect) and (builders := shipped(name, BUILDER)):
            lineup.entries.append(Entry(label, "baseline", tuple(architects), tuple(builders)))
    return lineup


def cross_line_up(
    problem: Problem, specs: Mapping[str, list[Any]], arguments: Mapping[str, Mapping[str, Any]]
) -> Lineup:
    """Every architect with every builder. Agents given for one role alone play both."""
    if problem.solo:
        raise SettingError(f"cross-play pairs architects with builders, and {problem.id} has one agent")
    given = specs[ARCHITECT] or specs[BUILDER]
    if not given:
        raise SettingError("cross-play needs agents to pair: give several run folders as the architect")
    architects, builders = (_players(specs[role] or given, problem, role, arguments[role]) for role in ROLES)
    return Lineup([_pair([architect], [builder]) for architect in architects for builder in builders])
