"""Who plays in a comparison: the user's pairs, their controls, and the baselines."""

import itertools
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from ...agents.adapters import plays_batches
from ...agents.learning import SelfImitating, learning
from ...agents.loading import agent_names, built_in_agents, checksum_of, is_own_code, load
from ...agents.protocol import Agent, BatchAgent, Origin
from ...core.code import plain_spec
from ...core.errors import MissingExtraError, SettingError, UnfitError
from ...core.problem import Problem
from ...core.world import ARCHITECT, BUILDER, ROLES

MUTED, SHUFFLED = "muted", "shuffled"


class Player:
    """Makes a fresh agent for each condition. The first is made at once, to be checked and described."""

    def __init__(
        self, name: str, spec: Any, problem: Problem, role: str, arguments: Mapping[str, Any]
    ) -> None:
        self.name, self.role = name, role
        self._spec, self._problem, self._arguments = spec, problem, arguments
        self._unused = [agent := self._new()]
        self.learns = isinstance(agent, SelfImitating)
        self.plays_batches = plays_batches(agent)
        self.is_own_code = any(map(is_own_code, [spec, *arguments.values()]))
        self.checksum = checksum_of(agent, arguments)
        self.run = origin.run if isinstance(origin := getattr(agent, "origin", None), Origin) else None
        self.reference = agent.reference if isinstance(agent, BatchAgent) else None
        self.note = agent.note if isinstance(agent, BatchAgent) else None
        if self.learns:
            self.note = "learns between episodes"

    def _new(self) -> Agent:
        agent = load(self._spec, self._problem, self.role, self._arguments, fresh=True)
        return learning(agent, self._problem, self.role)

    def fresh(self) -> Agent:
        return self._unused.pop() if self._unused else self._new()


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

    def teacher(self, pair: int) -> Player | None:
        """The architect of the warm-up, which a control has too."""
        architects = (self.control_of or self).architects
        return architects[pair] if architects else None

    @property
    def reference(self) -> dict[str, Any] | None:
        """The scores over training seeds, where this is a shipped pair as it was trained."""
        references = [player.reference for player in (*self.architects, *self.builders)]
        as_trained = self.kind != "control" and self.name == self.builders[0].name
        return references[0] if as_trained and all(references) else None


@dataclass
class Lineup:
    entries: list[Entry] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add(self, entry: Entry, at: int | None = None) -> None:
        """Scores are stored by the row's name, so no two rows have the same."""
        taken = {each.name for each in self.entries}
        names = itertools.chain([entry.name], (f"{entry.name} #{number}" for number in itertools.count(2)))
        entry = replace(entry, name=next(name for name in names if name not in taken))
        self.entries.insert(len(self.entries) if at is None else at, entry)

    def add_controls(self, shuffle: bool, warmed_up: bool) -> None:
        pairs = [entry for entry in self.entries if entry.kind == "pair"]
        controls = []
        for pair in pairs:
            label = "" if len(pairs) == 1 else f"{pair.name}, "
            if warmed_up or len(pairs) == 1:
                controls.append(Entry(label + MUTED, "control", (), pair.builders, pair))
            elif all(pair.builders != each.builders for each in controls):
                # With no warm-up, a muted builder plays the same whoever its architect is.
                name = f"{_group_name(list(dict.fromkeys(pair.builders)))}, {MUTED}"
                controls.append(Entry(name, "control", (), pair.builders, pair))
            if shuffle:
                controls.append(Entry(label + SHUFFLED, "control", (), pair.builders, pair, shuffled=True))
        for at, control in enumerate(controls, len(pairs)):
            self.add(control, at)

    @property
    def players(self) -> list[Player]:
        return list(
            dict.fromkeys(each for entry in self.entries for each in entry.architects + entry.builders)
        )

    @property
    def own_code(self) -> list[str]:
        return list(dict.fromkeys(player.name for player in self.players if player.is_own_code))

    @property
    def checksums(self) -> dict[str, str]:
        """A name can stand for the user's agent, which comes first, and for a baseline."""
        return {f"{player.role} {player.name}": player.checksum for player in reversed(self.players)}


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
        if isinstance(spec, str) and spec in built_in_agents():
            raise SettingError(f"{spec} is not one of several runs. {advice}")
    runs = [player.run for player in players if player.run]
    for run, other in itertools.combinations(runs, 2):
        ours, theirs = (
            {
                "algorithm": each.algorithm,
                **each.settings,
                **each.config,
                "the runs they build on": each.inputs,
            }
            for each in (run, other)
        )
        differing = [name for name in ours if ours[name] != theirs.get(name, ours[name]) and name != "device"]
        if differing or run.seed == other.seed:
            how = f"differ in {differing[0]}" if differing else f"both have seed {run.seed}"
            raise SettingError(f"{run.path} and {other.path} {how}. {advice}")


def _players(specs: list[Any], problem: Problem, role: str, arguments: Mapping[str, Any]) -> list[Player]:
    ours, names = {*agent_names(), MUTED, SHUFFLED}, []
    for spec in specs:
        name = name_of(spec)
        is_ours = isinstance(spec, str) and spec in agent_names()
        names.append(f"{name} (yours)" if name in ours and not is_ours else name)
    names = [f"{name} #{at + 1}" if names.count(name) > 1 else name for at, name in enumerate(names)]
    return [Player(name, spec, problem, role, arguments) for name, spec in zip(names, specs, strict=True)]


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


def line_up(
    problem: Problem,
    specs: Mapping[str, list[Any]],
    arguments: Mapping[str, Mapping[str, Any]],
    *,
    controls: bool,
    baselines: bool,
) -> Lineup:
    """The user's pairs, and the shipped ones."""
    lineup = Lineup()
    shipped = _Shipped(problem, lineup.notes)
    named = {name: each for name, each in built_in_agents().items() if each.plays(problem)}
    own = {role: _players(specs[role], problem, role, arguments[role]) for role in ROLES}
    for role in ROLES:
        _refuse_unlike(specs[role], own[role])
    if problem.solo and own[BUILDER]:
        lineup.add(Entry(_group_name(own[BUILDER]), "pair", (), tuple(own[BUILDER])))
    elif all(own.values()):
        lineup.add(_pair(own[ARCHITECT], own[BUILDER]))
    elif any(own.values()):
        empty = BUILDER if own[ARCHITECT] else ARCHITECT
        partners = [name for name, each in named.items() if each.partner and empty in each.roles]
        for name in sorted(partners, key=lambda name: name == "random"):
            if partner := shipped(name, empty):
                lineup.add(_pair(own[ARCHITECT] or partner, own[BUILDER] or partner))
    present = [[player.name for player in entry.architects + entry.builders] for entry in lineup.entries]
    for name, each in named.items():
        architect = name if ARCHITECT in each.roles and not problem.solo else each.pairs_with
        label = f"{architect} + {name}" if each.pairs_with else name
        if BUILDER not in each.roles or not (controls if each.control else baselines):
            continue
        if ([architect, name] if architect else [name]) in present:
            continue
        architects = shipped(architect, ARCHITECT) if architect else []
        if (architects or not architect) and (builders := shipped(name, BUILDER)):
            lineup.add(Entry(label, "baseline", tuple(architects), tuple(builders)))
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
    lineup = Lineup()
    for architect, builder in itertools.product(architects, builders):
        lineup.add(_pair([architect], [builder]))
    return lineup
