"""A world of the user's own, in workers that start afresh, as they do on macOS and Windows."""

import subprocess
import sys

import pytest

PLAY = """
import gymnasium, numpy as np

arguments = dict(role="architect", partner="oracle", length=5)
envs = [
    gymnasium.make_vec("buildworld/Corridor-v0", 2, "async", {"context": "spawn"}, **arguments),
    gymnasium.make_vec("buildworld/Corridor-v0", 2, **arguments),
]
np.testing.assert_equal(*([env.reset(seed=0), env.step([1, 2])] for env in envs))
envs[0].close()
print("same")
"""
LOAD = "import buildworld\nbuildworld.load_object({!r})\n"
WITH_A_HELPER = """
@buildworld.rule
def same(value):
    return value

plain_holds = buildworld.rule(RULES.holds)
RULES = __import__("dataclasses").replace(RULES, holds=lambda state: same(plain_holds(state)))
buildworld.register("""


def guarded(code):
    return 'if __name__ == "__main__":\n' + "".join(f"    {line}\n" for line in code.splitlines())


@pytest.mark.parametrize(
    "place",
    [
        "a file",
        *(pytest.param(each, marks=pytest.mark.slow) for each in ("a-file", "the script", "a notebook")),
    ],
)
def test_a_spawned_worker_plays_the_world_that_its_parent_registered(place, repository, tmp_path):
    world = (repository / "examples/corridor.py").read_text().partition('if __name__ == "__main__"')[0]
    world = world.replace("\nbuildworld.register(", WITH_A_HELPER)
    if "file" in place:
        file = tmp_path / "worlds" / f"{place.replace(' ', '_')}.py"
        file.parent.mkdir()
        file.write_text(world)
        world = guarded(LOAD.format(f"{file}:corridor"))
    (tmp_path / "script.py").write_text(code := world + guarded(PLAY))
    words = ["-c", code] if place == "a notebook" else ["script.py"]
    done = subprocess.run([sys.executable, *words], cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.stdout == "same\n", done.stderr
