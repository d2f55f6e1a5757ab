import os
import shutil
import subprocess
import sys
from pathlib import Path

import buildworld

PLAY = """
import sys, buildworld
env = buildworld.make({id!r})
env.reset(seed=0)
env.step({{"architect": 0}})
print(env.step({{"builder": 1}})[1]["architect"])
heavy = {{"torch", "stable_baselines3", "pygame", "matplotlib", "imageio", "buildworld.maze"}}
print(sorted(heavy & set(sys.modules)))
print(sum(env._game._move.stats.cache_misses.values()))
"""
KERNEL = """
import buildworld
from .rules import value

@buildworld.kernel("test")
def answer():
    return value()
"""
WORLD = """
import buildworld, numpy as np, prizes
from gymnasium.spaces import Box, Discrete

def nothing(state, other): pass
def reward(state): return prizes.PRIZE

box = Box(0, 1, (1,))
rules = buildworld.Rules(
    start=lambda state, rng, setup: None, move=nothing, holds=lambda state: False,
    scene=nothing, goal=nothing, read=nothing, moves_to_go=reward, reward=reward,
)
spaces = dict(state_space=box, scene_space=box, goal_space=box, action_space=Discrete(2))
buildworld.register("Mine-v0", lambda: buildworld.World(rules=rules, **spaces, horizon=2, draw=None))
"""
CLOSURES = """
import sys, buildworld, numpy as np

def adding(number):
    @buildworld.rule
    def total(values):
        return np.sort(values).sum() + number

    @buildworld.kernel(str(number))
    def add(values):
        return total(values)

    return add

print(*(adding(int(number))(np.zeros(1)) for number in sys.argv[1:]))
"""


def started(*words, cwd=None, **variables):
    return subprocess.Popen(
        [sys.executable, "-B", *words], cwd=cwd, env=os.environ | variables, stdout=subprocess.PIPE, text=True
    )


def lines(process):
    output = process.communicate()[0]
    assert process.returncode == 0
    return output.splitlines()


def python(code, cwd=None, **variables):
    return lines(started("-c", code, cwd=cwd, **variables))


def test_importing_and_help_load_no_compiler():
    code = "import sys, gymnasium; from buildworld.cli.main import main; main(['--help'])\n"
    code += "print('buildworld/Maze-v0' in gymnasium.registry, 'numba' in sys.modules)"
    assert python(code)[-1] == "True False"


def test_every_public_name_loads():
    assert all(getattr(buildworld, name) is not None for name in buildworld.__all__)


def test_playing_loads_nothing_heavy_and_compiles_once():
    python(PLAY.format(id="BuildWorld-v0"))
    assert python(PLAY.format(id="BuildWorld-v0"))[1:] == ["[]", "0"]


def test_an_edit_to_a_rule_in_another_file_is_noticed(tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/__init__.py").write_text(KERNEL)
    for value in ("1", "2"):
        rules = f"import buildworld\n@buildworld.rule\ndef value():\n    return {value}\n"
        (tmp_path / "mine/rules.py").write_text(rules)
        assert python("import mine; print(mine.answer())", tmp_path) == [value]


def test_a_world_of_your_own_is_kept_until_a_value_in_it_changes(tmp_path):
    (tmp_path / "mine.py").write_text(WORLD)

    def play(prize, before=""):
        (tmp_path / "prizes.py").write_text(f"PRIZE = {prize}")
        code = f"import mine\n{before}\n" + PLAY.format(id="Mine-v0")
        reward, _, compiled = python(code, tmp_path, NUMBA_CACHE_DIR=str(tmp_path / "cache"))
        return reward, compiled

    # What was compiled after a change must not be kept under the name from before it.
    assert play(1, "mine.buildworld.make('Mine-v0'); mine.prizes.PRIZE = 5") == ("5.0", "1")
    assert [play(1), play(1), play(2)] == [("1.0", "1"), ("1.0", "0"), ("2.0", "1")]


def test_closures_that_two_processes_compiled_stay_apart_in_a_third(tmp_path):
    (tmp_path / "closures.py").write_text(CLOSURES)
    for numbers in ("1", "2", "1 2"):
        output = lines(started("closures.py", *numbers.split(), cwd=tmp_path))
    assert output == ["1.0 2.0"]


def test_eight_processes_share_a_cold_cache(tmp_path):
    (tmp_path / "kinds.py").write_text(
        "import sys, numpy, buildworld\n"
        "size = buildworld.kernel('size')(lambda values: values.itemsize)\n"
        "print(*(size(numpy.zeros(1, kind)) for kind in sys.argv[1:]), len(size.stats.cache_misses))"
    )
    kinds = ["i1", "i2", "i4", "i8"] * 2
    together = [started("kinds.py", kind, cwd=tmp_path) for kind in kinds]
    assert [lines(each)[0][0] for each in together] == [kind[1] for kind in kinds]
    assert lines(started("kinds.py", *kinds[:4], cwd=tmp_path)) == ["1 2 4 8 0"]


def test_it_runs_with_nowhere_to_write(tmp_path):
    """A file in each folder's place stops root too, whom permissions do not."""
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(buildworld.__file__).parent, tmp_path / "buildworld", ignore=ignored)
    for package in tmp_path.rglob("__init__.py"):
        package.with_name("__pycache__").touch()
    nowhere = str(tmp_path / "buildworld/__pycache__/below")
    code = "import buildworld; print(buildworld.__file__, len(buildworld.seeded_streams([1, 2])))"
    assert python(code, tmp_path, HOME=nowhere, XDG_CACHE_HOME=nowhere, NUMBA_CACHE_DIR="") == [
        f"{tmp_path}/buildworld/__init__.py 2"
    ]


def test_forked_and_spawned_workers_play_as_their_parent(tmp_path):
    (tmp_path / "workers.py").write_text("""
import multiprocessing, warnings, buildworld

def scenes(batch):
    batch.reset(seed=0)
    return batch.observe("builder")["scene"].tolist()

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    batch = buildworld.make_batch("BuildWorld-v0", 8, threads=2)
    ours = scenes(batch)
    for method in {"fork", "spawn"} & set(multiprocessing.get_all_start_methods()):
        with multiprocessing.get_context(method).Pool(1) as pool:
            print(pool.apply_async(scenes, [batch]).get(120) == ours)
""")
    assert set(lines(started("workers.py", cwd=tmp_path))) == {"True"}
