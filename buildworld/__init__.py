"""Fast multi-agent environments for research on teaching, guiding and exploring."""

import lazy_loader

from .core.jit import sources  # noqa: F401 - it notes the state of our files before any other is read
from .interfaces.registering import register_by_name

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

register_by_name("BuildWorld-v0", "buildworld.grid.world:build_world")
register_by_name("FetchStack-v0", "buildworld.stacking.world:fetch_stack")
register_by_name("FetchShow-v0", "buildworld.stacking.world:fetch_show")
register_by_name("FetchTell-v0", "buildworld.stacking.world:fetch_tell")
register_by_name("GuidedMaze-v0", "buildworld.maze.world:guided_maze")
register_by_name("FetchStackGoal-v0", "buildworld.stacking.world:fetch_stack_goal", solo=True)
register_by_name("Maze-v0", "buildworld.maze.world:exploration_maze", solo=True)
