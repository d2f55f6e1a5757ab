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


def test_it_runs_with_nowhere_to_write(tmp_path):
    """A file in each folder's place stops root too, whom permissions do not."""
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(buildworld.__file__).parent, tmp_path / "buildworld", ignore=ignored)
    for package in tmp_path.rglob("__init__.py"):
        package.with_name("__pycache__").touch()
    nowhere = str(tmp_path / "buildworld/__pycache__/below")
    code = "import buildworld; print(buildworld.__file__, len(buildworld.extend.seeded_streams([1, 2])))"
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
