import csv
import itertools
import math
import os
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, strategies as st

from buildworld import SettingError
from buildworld.maze import (
    SEARCHES,
    Layout,
    chance_consistency,
    choice_consistency,
    coverage,
    coverage_curve,
    dfs_consistency,
    explorer_groups,
    steps_to_goal,
)

TEE = Layout.from_ascii("..S.G\n##.##\n##.#.")
COMPASS = [(-1, 0), (0, 1), (1, 0), (0, -1)]


def random_walk(layout, steps, rng, persistence=0.0):
    path = [layout.start]
    for _ in range(steps):
        ways = layout.neighbours(path[-1])
        onward = [cell for cell in ways if cell not in path[-2:]] if rng.random() < persistence else []
        path.append((onward or ways)[rng.integers(len(onward or ways))])
    return path


def distance(layout, cell, targets, through):
    ring, seen, steps = {cell}, {cell}, 0
    while not ring & targets:
        ring = {other for each in ring for other in layout.neighbours(each) if other in through} - seen
        seen, steps = seen | ring, steps + 1
    return steps


def by_the_definitions(layout, path):
    """With a search of the maze at every step."""
    counts = Counter()
    for step, (here, there) in enumerate(itertools.pairwise(path)):
        past, ways = path[: step + 1], layout.neighbours(here)
        visited = set(past)
        frontier = {other for cell in visited for other in layout.neighbours(cell)} - visited
        if len(ways) == 2 or not frontier:
            continue
        counts["scored"] += 1
        latest = next(cell for cell in reversed(past) if frontier.intersection(layout.neighbours(cell)))
        for search, targets in (("dfs", {latest}), ("frontier", frontier)):
            after, before = (distance(layout, cell, targets, visited | targets) for cell in (there, here))
            counts[search] += there in frontier if latest == here else after < before
        counts["count"] += past.count(there) == min(map(past.count, ways))
        heading = COMPASS.index(tuple(np.subtract(here, past[-2]))) if step else 0
        for search, turns in (("right_hand", (1, 0, 3, 2)), ("left_hand", (3, 0, 1, 2))):
            tried = [tuple(np.add(here, COMPASS[(heading + turn) % 4])) for turn in turns]
            counts[search] += not step or there == next(cell for cell in tried if cell in ways)
    return {search: (counts[search], counts["scored"]) for search in SEARCHES}


@pytest.mark.parametrize("seed", range(12))
def test_every_search_is_scored_as_it_is_defined(seed):
    rng = np.random.default_rng(seed)
    floor = np.where(rng.random((7, 7)) < 0.2, "#", ".")
    floor[3, 3:5] = "S", "."
    room = Layout.from_ascii("\n".join(map("".join, floor)))
    layout = Layout.generate(seed, 11, 0.3) if seed % 2 else room
    path = random_walk(layout, 250, rng, persistence=seed % 3 / 2)
    assert choice_consistency(layout, path) == by_the_definitions(layout, path)


def test_corridors_and_a_finished_maze_are_not_scored():
    there_and_back = [(0, 2), (0, 1), (0, 0), (0, 1), (0, 2)]
    assert dfs_consistency(TEE, there_and_back) == (2, 2)
    assert dfs_consistency(TEE, [*there_and_back, (0, 1)]) == (2, 3)
    line = Layout.from_ascii("S..")
    assert dfs_consistency(line, [(0, 0), (0, 1), (0, 2), (0, 1), (0, 0), (0, 1)]) == (1, 1)
    assert dfs_consistency(line, [(0, 0)]) == (0, 0)


def test_coverage_leaves_out_floor_that_cannot_be_reached_and_repeats_in_a_row():
    path = [(0, 2), (0, 2), (1, 2), (1, 2), (0, 2), (0, 3)]
    assert coverage(TEE, path) == coverage(TEE, np.array(path, float)) == coverage(TEE, iter(path)) == 3 / 7
    assert (7 * coverage_curve(TEE, path)).tolist() == [1, 2, 2, 3]


def test_steps_count_to_the_first_arrival():
    assert steps_to_goal(TEE, [(0, 2), (0, 2), (0, 3), (0, 3), (0, 4), (0, 3), (0, 4)]) == (2, 4)
    assert steps_to_goal(TEE, [(0, 2), (0, 3)]) is None


@pytest.mark.parametrize("measure", [coverage, dfs_consistency, steps_to_goal])
@pytest.mark.parametrize(
    ("path", "named"),
    [
        ([], "empty"),
        (None, "list of"),
        ([(0, 2), (1,)], "list of"),
        ([("0", "2")], "list of"),
        ([(0, 1)], r"path\[0\].*start is \(0, 2\)"),
        ([(0, 2), (0, 4)], r"path\[1\]: a jump from \(0, 2\) to \(0, 4\)"),
        ([(0, 2), (0, 1), (1, 2)], r"path\[2\]: a jump"),
        ([(0, 2), (0, 1), (1, 1)], r"path\[2\].*wall"),
        ([(0, 2), (-1, 2)], "outside"),
        ([(0, 2), (0, 2.5)], "whole"),
        ([(0, 2), (0, math.nan)], "whole"),
    ],
)
def test_a_bad_path_is_named(measure, path, named):
    with pytest.raises(SettingError, match=named):
        measure(TEE, path)


def test_chance_is_what_random_walks_of_the_same_length_score():
    layout, rng = Layout.generate(0), np.random.default_rng(0)
    walks = [choice_consistency(layout, random_walk(layout, 40, rng)) for _ in range(300)]
    for search, chance in chance_consistency(layout, 40).items():
        consistent, scored = np.sum([walk[search] for walk in walks], axis=0)
        assert chance == pytest.approx(consistent / scored, abs=0.04)
    assert math.isnan(chance_consistency(layout, 0)["dfs"])
    assert math.isnan(chance_consistency(Layout.from_ascii("S#."), 5)["dfs"])


@given(st.lists(st.integers(0, 20), min_size=3, max_size=12).filter(lambda values: len(set(values)) > 2))
def test_explorer_groups_have_the_least_sum_of_squares(twentieths):
    values = np.array(twentieths) / 20

    def squares(groups):
        return sum(values[groups == each].var() * (groups == each).sum() for each in set(groups))

    groups = explorer_groups(values)
    cuts = itertools.combinations(np.unique(values)[1:], 2)
    assert squares(np.array(groups)) == pytest.approx(min(squares(np.digitize(values, cut)) for cut in cuts))
    assert list(dict.fromkeys(np.array(groups)[values.argsort()])) == ["low", "medium", "high"]
    assert explorer_groups(values[::-1]) == groups[::-1]


def test_few_or_equal_coverages_make_fewer_groups():
    assert explorer_groups([]) == []
    assert explorer_groups([0.3, 0.1 + 0.2]) == ["medium", "medium"]
    assert explorer_groups([0.9, 0.2, 0.9]) == ["high", "low", "high"]
    with pytest.raises(SettingError, match="coverage"):
        explorer_groups([0.5, math.nan])


@pytest.mark.reference
def test_the_adults_walks_have_the_expected_measures():
    folder = Path(os.environ["BUILDWORLD_REFERENCE_DATA"], "human_mazes")
    trials, expected = (
        list(csv.DictReader((folder / name).read_text().splitlines()))
        for name in ("trials.csv", "expected.csv")
    )
    moves, chance = dict(zip(("up", "right", "down", "left"), COMPASS, strict=True)), []
    for trial, row in zip(trials, expected, strict=True):
        layout = Layout.from_file(folder / "mazes" / f"{trial['maze']}.txt")
        path = [layout.start]
        for move in trial["moves"].split():
            cell = tuple(np.add(path[-1], moves[move]))
            path.append(cell if layout.is_floor(cell) else path[-1])
        assert len(coverage_curve(layout, path)) - 1 == int(row["steps"])
        assert round(coverage(layout, path), 6) == float(row["coverage"])
        assert dfs_consistency(layout, path) == (int(row["consistent"]), int(row["scored"]))
        chance.append(chance_consistency(layout, 60)["dfs"])
    assert len(chance) == 300
    assert np.mean(chance) == pytest.approx(0.78, abs=0.01)
