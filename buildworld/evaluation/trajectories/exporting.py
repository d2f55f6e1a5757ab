"""One role's view of a trajectory as a Minari dataset."""

import json
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from ...core.code import naming_extras
from ...core.errors import SettingError, StoredDataError
from ...core.files import PARTIAL
from ...core.world import ARCHITECT
from .episodes import Episode
from .trajectory import Trajectory, read_trajectory


def _view(trajectory: Trajectory, episode: Episode, role: str) -> dict[str, Any]:
    """The arguments of Minari's `EpisodeBuffer`."""
    problem, moves = trajectory.problem, episode.moves
    observations = trajectory.observations(episode, role)
    actions, success = trajectory.actions(episode, role), [move.success for move in moves]
    rewards = [move.reward if role == ARCHITECT or problem.share_reward else 0.0 for move in moves]
    terminated = episode.ending == "goal"
    if role == ARCHITECT and episode.signals:  # all that the builder earns follows the signal's last step
        before, terminated = len(actions) - 1, episode.ending == "horizon"
        rewards, success = [0.0] * before + [sum(rewards)], [False] * before + success[-1:]
    is_last = np.arange(len(actions)) == len(actions) - 1
    view = {
        "observations": observations,
        "actions": np.array(actions, problem.action_space(role).dtype),
        "rewards": np.array(rewards, np.float64),
        "terminations": is_last & terminated,
        "truncations": is_last & (not terminated),
        "infos": {},
    }
    if role == ARCHITECT or problem.solo:  # the seed would give a guided builder the goal
        view["seed"] = episode.seed
        view["infos"] = {"is_success": np.array([False, *success])}
    return view


def _description(trajectory: Trajectory, role: str) -> str:
    problem = trajectory.problem
    hidden = () if role == ARCHITECT or problem.solo else problem.world.goal_settings
    settings = {name: value for name, value in problem.settings.items() if name not in hidden}
    return f"The {role}'s view of buildworld/{problem.id}, one step a move. Settings: {json.dumps(settings)}"


def _folder(minari: Any, dataset_id: str, overwrite: bool) -> Path:
    try:
        minari.dataset.minari_dataset.parse_dataset_id(dataset_id)
    except (ValueError, TypeError):
        raise SettingError(
            f"a Minari id is a name and a version, such as 'buildworld/place-v0', not {dataset_id!r}"
        ) from None
    folder: Path = minari.storage.get_dataset_path(dataset_id)
    if folder.exists() and not (folder / "data").is_dir():
        raise StoredDataError(f"{folder} exists and is not a Minari dataset: choose another id")
    if folder.exists() and not overwrite:
        raise StoredDataError(
            f"the Minari dataset {dataset_id} exists: choose another id, "
            "or pass --overwrite (overwrite=True in Python)"
        )
    return folder


def export_minari(
    trajectory: Trajectory | str | Path, dataset_id: str, role: str, *, overwrite: bool = False
) -> Any:
    """Store what `role` saw, did and earned, one step a move, and return the `MinariDataset`.

    The builder's rewards are 0 unless the episodes were played with `share_reward=True`.
    """
    with naming_extras("Exporting to Minari"):
        minari = import_module("minari")
        import_module("h5py")
    folder = _folder(minari, dataset_id, overwrite)
    if not isinstance(trajectory, Trajectory):
        trajectory = read_trajectory(trajectory)
    if not trajectory.moves:
        raise StoredDataError(f"{trajectory.path} holds no moves to export")
    spaces = trajectory.problem.observation_space(role), trajectory.problem.action_space(role)

    root = minari.storage.get_dataset_path().absolute()  # Minari cannot write to a relative path
    # Minari skips hidden folders, so the dataset appears whole or not at all.
    with TemporaryDirectory(prefix=PARTIAL, dir=root) as hidden:
        new, old = Path(hidden, "new"), Path(hidden, "old")
        new.mkdir()
        storage = minari.dataset.minari_storage.MinariStorage.new(new / "data", *spaces, jpeg_encoding=False)
        about = {"dataset_id": dataset_id, "minari_version": minari.__version__}
        storage.update_metadata(about | {"description": _description(trajectory, role)})
        views = (_view(trajectory, episode, role) for episode in trajectory if episode.moves)
        storage.update_episodes(minari.data_collector.EpisodeBuffer(**view) for view in views)
        namespace = dataset_id.rpartition("/")[0]
        if namespace and namespace not in minari.namespace.list_local_namespaces():
            minari.namespace.create_namespace(namespace)
        if folder.exists():
            folder.rename(old)
        new.rename(folder)
    return minari.load_dataset(dataset_id)
