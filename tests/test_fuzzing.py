"""Whatever is done to a file or a text that we parse, the outcome is a result or an error of our own."""

import copy
import json
import random
import shutil
from contextlib import suppress

import pytest

import buildworld
from buildworld.evaluation.trajectories.format import create_file
from buildworld.maze import Layout, Protocol
from buildworld.stacking import instruction_from_english
from buildworld_baselines.runs import report, sweep
from buildworld_baselines.shipped import PRETRAINED

LAYOUT = "#######\n#S..A.#\n#.#X#.#\n#....G#\n#######\n"
PROTOCOL = """name = "ours"
size = 5
[[phases]]
phase = "free"
limit = 30
prompt = "Look around"
[[phases]]
phase = "blocked"
apples = true
layout = "maze.txt"
"""
STUDY = """algorithm = "abig"
seeds = [0, 1]
[settings]
size = [4, 4]
[config]
iterations = 2
[[grid]]
task = ["grasp", "place"]
both = [{units = 8, messages = 6}]
"""
MOVES = "participant,maze,phase,moves\nA,maze,goal,right right down\nB,maze,goal,down down right\n"
CELLS = "participant;row;column;time\nA;1;1;0\nA;1;2;0.5\nA;1;3;1.25\nB;1;1;0\nB;2;1;1\n"
PIECES = [
    *(bytes([each]) for each in b"\0\n\r\t ,;\"'#[]{}=-.019SGAX\\\xff"),
    *(
        each.encode()
        for each in ("\ufeff", "\u2028", "é", "²", "-1", "1e999", "nan", "9" * 30, "true", "[]", " on ")
    ),
]
VALUES = [
    None,
    True,
    -1,
    0,
    3,
    2**70,
    0.5,
    float("nan"),
    "",
    "x",
    "../x",
    [],
    [0],
    [[]],
    [0, "x"],
    {},
    {"x": 1},
]


@pytest.fixture(params=[60, pytest.param(3000, marks=pytest.mark.slow)])
def rounds(request):
    return range(request.param)


def mangled(content, rng):
    content = bytearray(content)
    for _ in range(rng.randint(1, 3)):
        at, length = rng.randint(0, len(content)), rng.choice([0, 1, 1, 4, 20])
        elsewhere = content[rng.randint(0, len(content)) :][: rng.randint(1, 30)]
        content[at : at + length] = rng.choice([b"", elsewhere, rng.choice(PIECES), rng.choice(PIECES)])
    return bytes(content)


def altered(value, rng):
    """With one value at some depth replaced or left out."""
    if not isinstance(value, dict | list) or not value or rng.random() < 0.15:
        return copy.deepcopy(rng.choice(VALUES))
    value, key = copy.copy(value), rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if rng.random() < 0.1:
        del value[key]
    else:
        value[key] = altered(value[key], rng)
    return value


def altered_record(record, rng):
    while not isinstance(changed := altered(record, rng), dict):
        pass
    return changed


def explored(path):
    from buildworld_baselines.exploration import explore

    return str(explore(path, layouts=path.with_name("maze.txt")))


TEXTS = {
    "layout.txt": (LAYOUT, lambda path: buildworld.make("Maze-v0", view="cells", layout=path).reset(seed=0)),
    "layout.csv": ("\n".join(map(",".join, LAYOUT.split())), Layout.from_file),
    "protocol.toml": (PROTOCOL, lambda path: Protocol.load(path).settings(0, "cells")),
    "study.toml": (STUDY, lambda path: sweep(path, path.with_name("runs"), dry_run=True)),
    "moves.csv": (MOVES, explored),
    "cells.csv": (CELLS, explored),
    "english": (
        "Put red next to striped, then put the blue cube on top of red.",
        lambda path: instruction_from_english(path.read_text(errors="replace")),
    ),
}


@pytest.mark.parametrize("name", TEXTS)
def test_what_people_write(name, rounds, tmp_path):
    (text, read), path = TEXTS[name], tmp_path / name
    (tmp_path / "maze.txt").write_text(LAYOUT)
    path.write_text(text)
    read(path)
    for seed in rounds:
        path.write_bytes(mangled(text.encode(), random.Random(seed)))
        with suppress(buildworld.BuildWorldError):
            read(path)


def replay(path):
    trajectory = buildworld.read_trajectory(path)
    trajectory.verify()
    for episode in trajectory:
        for role in trajectory.problem.roles:
            trajectory.observations(episode, role)


@pytest.mark.parametrize(
    ("id", "settings"),
    [
        ("BuildWorld-v0", {}),
        ("FetchShow-v0", {"demo_moves": 2}),
        ("FetchTell-v0", {}),
        ("Maze-v0", {"view": "cells"}),
    ],
)
def test_trajectories(id, settings, rounds, tmp_path):
    path, pair = tmp_path / "games", dict.fromkeys(buildworld.make(id).problem.roles, "random")
    alone = {"controls": False, "baselines": False}
    buildworld.compare(id, **pair, **alone, episodes=2, horizon=2, record=path, **settings)
    replay(path)
    content = path.read_bytes()
    header, *records = map(json.loads, content.splitlines())
    records = [
        {name: header[name] for name in ("id", "settings", "code", "metadata")},
        *({name: each[name] for name in each if name not in ("line", "check")} for each in records),
    ]
    for rng in map(random.Random, rounds):
        path.write_bytes(mangled(content, rng))
        with suppress(buildworld.BuildWorldError):
            replay(path)

        # Past the checksums, as a file that another program wrote would be.
        changed = copy.deepcopy(records)
        at = rng.choice([0, rng.randrange(len(records))])
        first, *rest = [*changed[:at], altered_record(changed[at], rng), *changed[at + 1 :]]
        lines = create_file(path, first, overwrite=True)
        for each in rest:
            lines.add(each.pop("kind", None), **each)
        lines.flush()
        lines.close()
        with suppress(buildworld.BuildWorldError):
            replay(path)


@pytest.mark.parametrize("name", ["abig", "ppo", "gcrl"])
def test_run_folders(name, rounds, tmp_path):
    folder = shutil.copytree(min((PRETRAINED / name).glob("*/")), tmp_path / "run")
    run, files = buildworld.Run.read(folder), {path: path.read_bytes() for path in folder.iterdir()}
    env, role = buildworld.make(run.id, **run.settings), run.config.get("role", "builder")
    manifest = buildworld.extend.unstamped("run", files[folder / "run.json"], "")
    uses = (
        lambda: buildworld.load_agent(folder, env, role),
        lambda: [report(folder).formatted(form) for form in ("table", "json")],
    )
    for use in uses:
        use()
    for rng in map(random.Random, rounds):
        path = rng.choice(sorted(files))
        if rng.random() < 0.25:
            path.write_bytes(mangled(files[path], rng))
        elif path.name == "run.json" or rng.random() < 0.5:
            (folder / "run.json").write_text(
                json.dumps(buildworld.extend.stamped("run", altered_record(manifest, rng)))
            )
        else:  # with a checksum that fits
            start = mangled(files[path][:400], rng) + files[path][400:]
            run.finish(
                run.result,
                {each.name: files[each] for each in files if each.name != "run.json"} | {path.name: start},
            )
        for use in uses:
            with suppress(buildworld.BuildWorldError):
                use()
        for path, content in files.items():
            path.write_bytes(content)
