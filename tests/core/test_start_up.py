import subprocess
import sys

PLAY = """
import sys, buildworld
env = buildworld.make("BuildWorld-v0")
env.reset(seed=0)
env.step({"architect": 0})
env.step({"builder": 0})
print(sorted({"torch", "stable_baselines3", "pygame", "matplotlib", "imageio"} & set(sys.modules)))
print(sum(env._game._move.stats.cache_misses.values()))
"""
KERNEL = """
import buildworld
from .rules import value

@buildworld.kernel("test")
def answer():
    return value()
"""


def python(code, cwd=None):
    done = subprocess.run(
        [sys.executable, "-B", "-c", code], cwd=cwd, capture_output=True, text=True, check=True
    )
    return done.stdout.splitlines()


def test_playing_loads_nothing_heavy_and_compiles_once():
    python(PLAY)
    assert python(PLAY) == ["[]", "0"]


def test_an_edit_to_a_rule_in_another_file_is_noticed(tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/__init__.py").write_text(KERNEL)
    for value in ("1", "2"):
        rules = f"import buildworld\n@buildworld.rule\ndef value():\n    return {value}\n"
        (tmp_path / "mine/rules.py").write_text(rules)
        assert python("import mine; print(mine.answer())", tmp_path) == [value]
