"""The machine code that runs is that of the source that was loaded, whatever is on disk."""

import configparser
import os
import random
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numba.core.registry import cpu_target

import buildworld
from buildworld.core.jit.sources import UPPER_LAYERS

WORLD = """
import buildworld, numpy as np, prizes
from gymnasium.spaces import Box, Discrete

def start(state, rng, setup): pass
def nothing(state, other): pass
def read(scene, goal, state): pass
def holds(state): return False
@buildworld.unchecked_rule
def move(state, action): state[0] += 1
def reward(state): return state[0]

rules = dict(
    start=start, move=move, holds=holds, scene=nothing, goal=nothing,
    read=read, moves_to_go=reward, reward=reward,
)
box = Box(0, 9, (1,))
spaces = dict(state_space=box, scene_space=box, goal_space=box, action_space=Discrete(2))
world = buildworld.World(rules=buildworld.Rules(**rules), **spaces, horizon=2, draw=None)
buildworld.register("Mine-v0", lambda: world)
"""
PLAY = """
import buildworld, {module}
env = buildworld.make("Mine-v0")
{between}
env.reset(seed=0)
env.step({{"architect": 0}})
try:
    print(env.step({{"builder": 1}})[1]["architect"], len(env._game._move.stats.cache_misses))
except IndexError:
    print("IndexError")
"""
STREAMS = """
import buildworld, numpy as np
from buildworld.core.rng import _hashed, garbled, uniforms
streams = buildworld.extend.seeded_streams(range(4))
print(streams, uniforms(streams), garbled(np.arange(4), streams, 1, 0.5, 9))
compiled = [_hashed, garbled, uniforms]
"""
EPISODES = """
import buildworld
env = buildworld.make("BuildWorld-v0", noise=0.5)
for seed in range(5):
    env.reset(seed=seed)
    for step in range(20):
        seen, rewards, *_ = env.step({["architect", "builder"][step % 2]: (step // 2 + seed) % 6})
        print([each["scene"].tolist() for each in seen.values()], seen["builder"]["message"], rewards)
"""


def started(code, folder, **variables):
    variables = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")} | variables
    command = [sys.executable, "-B", "-W", "error::RuntimeWarning", "-c", code]
    return subprocess.Popen(command, cwd=folder, env=variables, stdout=subprocess.PIPE, text=True)


def printed(process):
    output = process.communicate()[0]
    assert process.returncode == 0
    return output.strip()


def python(code, folder, **variables):
    return printed(started(code, folder, **variables))


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def kept(folder):
    return sorted(folder.rglob("*.nbc"))


@pytest.fixture
def package(tmp_path):
    """A copy to edit, which a process in `tmp_path` imports."""
    ignored = shutil.ignore_patterns("__pycache__")
    return shutil.copytree(Path(buildworld.__file__).parent, tmp_path / "buildworld", ignore=ignored)


def test_a_users_world_is_kept_until_it_compiles_to_other_code(tmp_path):
    """Only the compiler looks into an enum, so all three processes look for the same files."""
    mine, prizes, play = tmp_path / "mine.py", tmp_path / "prizes.py", PLAY.format(module="mine", between="")
    mine.write_text(WORLD.replace("return state[0]", "return prizes.K.A.value"))
    outcomes = []
    for seed, prize in enumerate((1, 1, 2)):
        prizes.write_text(f"import enum; K = enum.Enum('K', dict(A={prize}))")
        outcomes.append(python(play, tmp_path, PYTHONHASHSEED=str(seed)))
    assert outcomes == ["1.0 1", "1.0 0", "2.0 1"]
    assert len(kept(tmp_path)) == 3


@pytest.mark.parametrize(
    ("value", "prize"),
    [
        ("getattr(prizes, 'K')", "K = {}"),
        pytest.param("prizes.K[1]", "import numpy; K = numpy.full(9, {})", marks=pytest.mark.slow),
        pytest.param("prizes.K[1]", "import numpy; K = numpy.full(10**6, {})", marks=pytest.mark.slow),
        pytest.param(
            "prizes.K()",
            "import numba.extending; K = numba.extending.register_jitable(lambda: {})",
            marks=pytest.mark.slow,
        ),
        pytest.param(
            "prizes.K()", "import numba; K = numba.njit('i8()')(lambda: {})", marks=pytest.mark.slow
        ),
        pytest.param(
            "prizes.K()", "import buildworld; K = buildworld.rule(lambda: 0 + {})", marks=pytest.mark.slow
        ),
    ],
)
def test_an_edit_to_a_value_in_another_file_counts_in_the_next_process(tmp_path, value, prize):
    (tmp_path / "mine.py").write_text(WORLD.replace("return state[0]", f"return {value}"))
    for number in (1, 2):
        (tmp_path / "prizes.py").write_text(prize.format(number))
        assert python(PLAY.format(module="mine", between=""), tmp_path) == f"{number}.0 1"


def test_only_the_newest_files_stay(tmp_path):
    code = "import buildworld.core.jit.cache as caching; caching.MOST_FILES = 1"
    python(code + STREAMS, tmp_path)
    assert [file.name.partition("-")[0] for file in kept(tmp_path)] == ["rng.garbled"]


@pytest.mark.slow
def test_a_rule_that_becomes_checked_raises(tmp_path):
    mine, play = tmp_path / "mine.py", PLAY.format(module="mine", between="")
    mine.write_text(
        WORLD.replace(", prizes", "").replace("state[0] += 1", "state[0] += 1 + (state[1] > 0) * 0")
    )
    assert python(play, tmp_path) == "1.0 1"
    edit(mine, "unchecked_rule", "rule")
    assert python(play, tmp_path) == "IndexError"


def test_an_edit_to_a_world_inside_the_package_counts_and_the_old_files_go(tmp_path, package):
    (package / "grid/mine.py").write_text(WORLD.replace(", prizes", ""))
    play = PLAY.format(module="buildworld.grid.mine", between="")
    assert python(play, tmp_path) == "1.0 1"
    before = kept(tmp_path)
    edit(package / "cli/main.py", '"""\n', '"""\n\n')
    assert python(play, tmp_path) == "1.0 0"
    edit(package / "grid/mine.py", "+= 1", "+= 2")
    assert python(play, tmp_path) == "2.0 1"
    assert len(kept(tmp_path)) == len(before) == 3
    assert not set(kept(tmp_path)) & set(before)


def test_a_patched_constant_of_ours_counts_in_its_process_and_in_no_other(tmp_path, package):
    (package / "core/patched.py").write_text("""
from .jit.compiler import kernel, rule

@rule
def stride():
    return STRIDE

STRIDE = 5
first, second = kernel("first")(lambda: stride()), kernel("second")(lambda: stride())
""")
    code = "from buildworld.core import patched\n{}\n"
    code += "print(patched.first(), len(patched.first.stats.cache_misses))"
    patches = ["patched.STRIDE = 1", "", "patched.STRIDE = 1"]
    assert [python(code.format(patch), tmp_path) for patch in patches] == ["1 1", "5 1", "1 0"]
    undone = """
import buildworld, pytest
from buildworld.core import patched
patched.STRIDE = 1
buildworld.kernel(None)(lambda: patched.stride())()
patched.STRIDE = 5
print(pytest.raises(buildworld.SettingError, patched.second).match("STRIDE was changed"))
"""
    assert python(undone, tmp_path) == "True"
    assert len(kept(tmp_path)) == 2


def rewriting(path, old, new):
    code = f"import pathlib; file = pathlib.Path({str(path)!r}); "
    return code + f"file.write_text(file.read_text().replace({old!r}, {new!r}))"


@pytest.mark.slow
def test_an_edit_between_make_and_reset_counts_in_the_next_process(tmp_path, package):
    (package / "grid/mine.py").write_text(WORLD.replace(", prizes", ""))
    change = rewriting(package / "core/kernels.py", "float(reward(state))", "float(reward(state)) + 4")
    assert python(PLAY.format(module="buildworld.grid.mine", between=change), tmp_path) == "1.0 1"
    assert python(PLAY.format(module="buildworld.grid.mine", between=""), tmp_path) == "5.0 1"


def test_code_that_was_edited_after_its_import_is_not_kept_under_the_new_source(tmp_path, package):
    change = rewriting(package / "core/rng.py", "return hashes\n", "return hashes * np.uint64(0)\n")
    code = "from buildworld.extend import seeded_streams\n{}\nprint(seeded_streams([1])[0] == 0)"
    assert [python(code.format(between), tmp_path) for between in (change, "")] == ["False", "True"]


def test_no_lower_layer_can_import_what_its_key_leaves_out(repository):
    settings = configparser.ConfigParser()
    settings.read(repository / "setup.cfg")
    contract = settings["importlinter:contract:layers"]
    assert contract.getboolean("exhaustive")
    layers = [line.split(" | ") for line in contract["layers"].strip().splitlines()]
    lowest = max(at for at, layer in enumerate(layers) if set(layer) & set(UPPER_LAYERS))
    assert {name for layer in layers[: lowest + 1] for name in layer} == set(UPPER_LAYERS)


def flipped(content, rng):
    damaged = bytearray(content)
    damaged[rng.randrange(len(content))] ^= 1 << rng.randrange(8)
    return damaged


def cut(content, rng):
    return content[: rng.randrange(len(content))]


def zeroed(content, rng):
    start = rng.randrange(len(content) // 2)
    return content[:start] + bytes(4096) + content[start + 4096 :]


def test_a_damaged_file_compiles_again_and_is_replaced(tmp_path):
    code = STREAMS + "print([len(each.stats.cache_misses) for each in compiled])"
    numbers = python(code, tmp_path).removesuffix("[1, 1, 1]")
    first, second, third = kept(tmp_path)
    rng = random.Random(0)
    third.write_bytes(first.read_bytes())
    first.write_bytes(flipped(first.read_bytes(), rng))
    second.write_bytes(cut(second.read_bytes(), rng))
    assert [python(code, tmp_path) for _ in range(2)] == [f"{numbers}[1, 1, 1]", f"{numbers}[0, 0, 0]"]


@pytest.mark.slow
def test_a_hundred_damaged_files_change_no_episode(tmp_path):
    episodes, rng = python(EPISODES, tmp_path), random.Random(0)
    whole = {file: file.read_bytes() for file in kept(tmp_path)}
    assert len(whole) == 4
    for _ in range(25):
        damaged = {
            file: rng.choice([flipped, flipped, cut, zeroed])(each, rng) for file, each in whole.items()
        }
        for file, content in damaged.items():
            file.write_bytes(content)
        assert python(EPISODES, tmp_path) == episodes
        assert all(file.read_bytes() != content for file, content in damaged.items())


def test_processes_share_a_cold_cache(tmp_path):
    code = "import numpy as np\nfrom buildworld.core.rng import _hashed\n"
    code += "print(*(_hashed(np.zeros(1, np.uint64), np.array(kind[1], kind)[()]) for kind in {}))\n"
    code += "print(len(_hashed.stats.cache_misses))"
    kinds = ["i1", "i2", "i4"]
    together = [started(code.format([kind]), tmp_path) for kind in kinds * 2]
    hashes = [printed(each).split()[0] for each in together]
    assert len(set(hashes)) == 3
    assert python(code.format(kinds), tmp_path).split() == [*hashes[:3], "0"]


def test_closures_that_two_processes_compiled_stay_apart_in_a_third(tmp_path, package):
    (package / "core/closures.py").write_text("""
import numpy as np
from .jit.compiler import kernel, rule

def adding(number):
    @rule
    def total(values):
        return values.sum() + number

    return kernel(str(number))(lambda values: total(values))
""")
    code = "from buildworld.core.closures import *\nprint(*(adding(each)(np.zeros(1)) for each in {}))"
    assert [python(code.format(numbers), tmp_path) for numbers in ([1], [2], [1, 2])][-1] == "1.0 2.0"
    assert len(kept(tmp_path)) == 2


def test_without_the_compiler_each_world_plays_the_same_episodes(tmp_path):
    code = """
import buildworld, numpy as np
mazes = [("Maze-v0", {"view": view}) for view in ("pixels", "cells")]
for id, settings in [("BuildWorld-v0", {}), ("FetchStack-v0", {}), *mazes]:
    batch = buildworld.make_batch(id, 2, **settings)
    batch.reset(seed=0)
    for step in range(6):
        batch.step(np.array([1, step % 4]))
        print([each.astype(float).round(4).tolist() for each in batch.observe("builder").values()])
"""
    compiled = python(code, tmp_path, NUMBA_CACHE_DIR=os.environ.get("NUMBA_CACHE_DIR", ""))
    assert python(code, tmp_path, NUMBA_DISABLE_JIT="1") == compiled


def test_without_the_compiler_a_debugger_steps_through_a_users_rules(tmp_path):
    (tmp_path / "mine.py").write_text(WORLD.replace(", prizes", ""))
    tracing = "import sys; called = set(); sys.settrace(lambda frame, *_: called.add(frame.f_code.co_name))"
    code = PLAY.format(module="mine", between=tracing).replace(
        ", len(env._game._move.stats.cache_misses)", ""
    )
    code += "print({'start', 'move', 'reward'} <= called)"
    assert python(code, tmp_path, NUMBA_DISABLE_JIT="1").split() == ["1.0", "True"]


@pytest.mark.parametrize("callback", ["_object_cache_notify", "_object_cache_getbuffer"])
def test_ctrl_c_in_a_callback_from_llvm_stops_and_the_next_call_compiles(monkeypatch, callback):
    engine = cpu_target.target_context.codegen()._engine._ee
    original, presses = getattr(engine, callback), [signal.SIGINT]

    def pressing(*arguments):
        if presses:
            signal.raise_signal(presses.pop())
        return original(*arguments)

    monkeypatch.setattr(engine, callback, pressing)
    total = buildworld.kernel(None)(lambda values: values[0] + values[1])
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            total(np.arange(2))
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, previous)
    assert total(np.arange(2)) == 1


def test_a_rule_that_calls_a_recursive_function_runs_in_a_second_process(tmp_path, repository):
    """The rule of this test calls one. Its machine code holds a pointer that no other process fills in."""
    test = "tests/core/jit/test_pinning.py::test_every_kind_of_value_is_read_at_make"
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", test]
    variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    for _ in range(2):
        assert subprocess.run(command, cwd=repository, env=variables, capture_output=True).returncode == 0


def test_compiling_is_announced_once_and_neither_by_workers_nor_for_a_load(tmp_path, capfd):
    in_worker = "import multiprocessing as m; w = m.get_context('spawn').Process(target=exec, args=[{!r}])\n"
    in_worker += "w.start(); w.join()"
    heard = []
    for code, folder in (in_worker.format(STREAMS), tmp_path / "a"), (STREAMS, tmp_path), (STREAMS, tmp_path):
        folder.mkdir(exist_ok=True)
        assert python(code, folder).startswith("[")
        heard.append(capfd.readouterr().err.splitlines())
    assert heard == [[], ["BuildWorld is compiling for first use. This takes some seconds."], []]
