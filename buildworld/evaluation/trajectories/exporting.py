"""One role's view of a trajectory as a Minari dataset."""

import json
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from ...core.code import naming_extras
from ...core.errors import SettingError, StoredDataError
from ...core.storage.files import PARTIAL, locked
from ...core.world import ARCHITECT, BUILDER
from .format import Episode
from .trajectory import Trajectory, read_trajectory


def _attribute(name: str, value: Any) -> Any:
    """A reset option as HDF5 can hold it. It has no None, which pins nothing."""
    if isinstance(value, dict):
        return {key: _attribute(name, each) for key, each in value.items() if each is not None}
    try:
        if np.asarray(value).dtype != object:
            return value
    except ValueError:
        pass
    raise StoredDataError(f"Minari cannot hold {value!r} of the {name}: its lists must be rectangular arrays")


def _view(trajectory: Trajectory, episode: Episode, role: str) -> dict[str, Any]:
    """The arguments of Minari's `EpisodeBuffer`."""
    problem, moves = trajectory.problem, episode.moves
    observations = trajectory.observations(episode, role)
    actions, success = trajectory.actions(episode, role), [move.success for move in moves]
    rewards = [move.reward if problem.is_rewarded(role) else 0.0 for move in moves]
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
    if not problem.is_guided(role):  # the seed or the options would give a guided builder the goal
        view["seed"], view["options"] = episode.seed, _attribute("reset options", episode.options) or None
        view["infos"] = {"is_success": np.array([False, *success])}
    return view


def _hides_lengths(trajectory: Trajectory, role: str) -> bool:
    """Whether the role is not to know of success, and someone who may have known chose where episodes end.

    That is a person as the architect, or any program whose early resets give unequal lengths.
    """
    if trajectory.problem.is_rewarded(role):
        return False
    endings, lengths = map(set, zip(*((each.ending, len(each.moves)) for each in trajectory), strict=True))
    by_architect = "early" in endings and trajectory.metadata.get("role") != BUILDER
    return by_architect or ("reset" in endings and len(lengths) > 1)


def _single_moves(views: Iterator[dict[str, Any]]) -> list[dict[str, Any]]:
    """Each move of a builder's episodes as an episode of its own, in an order that tells nothing."""
    moves = []
    for view in views:
        for at in range(len(view["actions"])):
            # What follows a move in the record shows whether it was the last, so only its scene is taken.
            seen = {
                key: values[at : at + 2] if key == "scene" else values[[at, at]]
                for key, values in view["observations"].items()
            }
            step = {name: view[name][at : at + 1] for name in ("actions", "rewards")}
            ends = {"terminations": np.array([False]), "truncations": np.array([True])}
            moves.append({"observations": seen, **step, **ends, "infos": {}})
    return sorted(
        moves, key=lambda move: [each.tobytes() for each in (*move["observations"].values(), move["actions"])]
    )


def _description(trajectory: Trajectory, role: str, in_single_moves: bool) -> str:
    problem = trajectory.problem
    hidden = problem.world.goal_settings if problem.is_guided(role) else ()
    settings = {name: value for name, value in problem.settings.items() if name not in hidden}
    steps = "one episode a move, as lengths would reveal success" if in_single_moves else "one step a move"
    return f"The {role}'s view of buildworld/{problem.id}, {steps}. Settings: {json.dumps(settings)}"


def _check_id(minari: Any, dataset_id: str) -> None:
    try:
        minari.dataset.minari_dataset.parse_dataset_id(dataset_id)
    except (ValueError, TypeError):
        raise SettingError(
            f"a Minari id is a name and a version, such as 'buildworld/place-v0', not {dataset_id!r}"
        ) from None


def _check_folder(folder: Path, dataset_id: str, overwrite: bool) -> None:
    if folder.exists() and not (folder / "data").is_dir():
        raise StoredDataError(f"{folder} exists and is not a Minari dataset: choose another id")
    if folder.exists() and not overwrite:
        raise StoredDataError(
            f"the Minari dataset {dataset_id} exists: choose another id, "
            "or pass --overwrite (overwrite=True in Python)"
        )


def export_minari(
    trajectory: Trajectory | str | Path, dataset_id: str, role: str, *, overwrite: bool = False
) -> Any:
    """Store what `role` saw, did and earned, one step a move, and return the `MinariDataset`.

    The builder's rewards are 0 unless the episodes were played with `share_reward=True`. Where the
    episodes' lengths would tell it of success, each move is an episode of its own.
    """
    with naming_extras("Exporting to Minari"):
        minari = import_module("minari")
        import_module("h5py")
    _check_id(minari, dataset_id)
    if not isinstance(trajectory, Trajectory):
        trajectory = read_trajectory(trajectory)
    spaces = trajectory.problem.observation_space(role), trajectory.problem.action_space(role)

    def has_steps(episode: Episode) -> bool:
        return bool(episode.moves and trajectory.actions(episode, role))

    if not any(map(has_steps, trajectory)):
        raise StoredDataError(f"{trajectory.path} holds no moves to export")
    views = (_view(trajectory, episode, role) for episode in trajectory if has_steps(episode))
    in_single_moves = _hides_lengths(trajectory, role)

    root = minari.storage.get_dataset_path().absolute()  # Minari cannot write to a relative path
    folder = root / dataset_id
    # Minari skips hidden folders, so the dataset appears whole or not at all.
    with locked(folder, is_file=True), TemporaryDirectory(prefix=PARTIAL, dir=root) as hidden:
        _check_folder(folder, dataset_id, overwrite)
        new, old = Path(hidden, "new"), Path(hidden, "old")
        new.mkdir()
        storage = minari.dataset.minari_storage.MinariStorage.new(new / "data", *spaces, jpeg_encoding=False)
        about = {"dataset_id": dataset_id, "minari_version": minari.__version__}
        storage.update_metadata(about | {"description": _description(trajectory, role, in_single_moves)})
        episodes = _single_moves(views) if in_single_moves else views
        storage.update_episodes(minari.data_collector.EpisodeBuffer(**view) for view in episodes)
        namespace = dataset_id.rpartition("/")[0]
        if namespace and namespace not in minari.namespace.list_local_namespaces():
            minari.namespace.create_namespace(namespace)
        try:
            if folder.exists():
                folder.rename(old)
            new.rename(folder)
        finally:
            if old.exists() and not folder.exists():
                old.rename(folder)
    return minari.load_dataset(dataset_id)
