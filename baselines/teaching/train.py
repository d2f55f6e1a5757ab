"""A course of lessons."""

import os
from collections import Counter
from dataclasses import fields
from typing import Any

import numpy as np

from buildworld import Problem, Run, SettingError, derive_seed, one_of

from ..gcrl import trainable_problem as learnable_problem
from ..gcrl.config import Learning
from ..gcrl.stored import ID
from ..parts import fresh_part, part_to_train
from ..runs.harness import train_function
from ..runs.recorder import Recorder
from . import measures
from .agents import Builder
from .config import NOBODY, SCHEDULES, Config
from .learners import LISTENERS
from .lessons import practise, teach
from .pursuit import drawn_goals
from .seats import Seat, own_agent
from .speech import SPEAKERS
from .teachers import ENDLESS, Teacher, load_teacher


def learn(problem: Problem, config: Config, seed: int, recorder: Recorder) -> Run:
    teacher, learner = (
        _teacher(problem, config, seed),
        _learner(problem, config, seed, bool(recorder.checkpoint)),
    )
    rows = recorder.metrics
    if recorder.checkpoint:
        learner.restore(recorder.checkpoint)
    else:
        learner.reset(_agent_seed(seed, "learner"))
        rows[:] = [{"round": 0, "episodes": 0, "lessons": 0} | measures.success_now(problem, learner, seed)]
    round, spent, lessons = (int(rows[-1][name]) for name in ("round", "episodes", "lessons"))

    recent: Counter[str] = Counter()
    total = config.lessons if teacher else config.budget
    with recorder.progress_bar(lessons, total) as bar:
        while lessons < total:  # each costs at least 2 with a teacher, so the budget is then spent too
            counts = _hold_round(problem, teacher, learner, config, spent, derive_seed(seed, "round", round))
            recent.update(counts)
            round, lessons = round + 1, lessons + config.episodes
            spent += config.episodes + counts.get("signals", 0)
            bar.update(min(config.episodes, total - bar.n))
            if round % config.test_every and lessons < total:
                continue
            row = {"round": round, "episodes": spent, "lessons": lessons} | measures.success_now(
                problem, learner, seed
            )
            row |= {name: count / (lessons - rows[-1]["lessons"]) for name, count in recent.items()}
            recent.clear()
            if len(rows) % config.checkpoint_every:
                rows.append(row)
            else:
                recorder.save(row, learner.checkpoint())

    stored = teacher.agent.weights() if teacher and type(teacher.agent) is Teacher else {}
    weights, scores = learner.weights() | stored, _scores(problem, teacher, learner, config, rows, seed)
    return recorder.finish(problem, None, Builder(learner.agent, problem), weights, scores)


def _hold_round(
    problem: Problem, teacher: Seat | None, learner: Seat, config: Config, spent: int, seed: int
) -> dict[str, int]:
    """All its randomness comes from `seed`. It counts the signals, and the right first and last guesses."""
    goals = drawn_goals(problem, derive_seed(seed, "goals"), config.episodes)
    learner.reset(_agent_seed(seed, "learner"))
    if teacher is None:  # the learner sets itself goals
        learner.learn(practise(problem, learner, goals, np.random.default_rng(seed)))
        return {}
    teacher.reset(_agent_seed(seed, "teacher"))
    _, _, tries, understood = teach(
        problem, teacher, learner, goals, config.modality(spent), config.tries, seed
    )
    counts = {"signals": tries, "accuracy": understood & (tries == 1), "understood": understood}
    return {name: int(each.sum()) for name, each in counts.items()}


def _scores(
    problem: Problem,
    teacher: Seat | None,
    learner: Seat,
    config: Config,
    rows: list[dict[str, float]],
    seed: int,
) -> dict[str, float]:
    scores = {
        "area": measures.area(rows, "episodes", config.budget),
        "area_exact": measures.area(rows, "episodes", config.budget, "success_exact"),
        "area_practice": measures.area(rows, "lessons", config.lessons),
    }
    learner.reset(_agent_seed(seed, "last learner"))
    if teacher:
        lessons = np.diff([row["lessons"] for row in rows])
        for name in ("signals", "accuracy", "understood"):
            scores[f"lesson_{name}"] = float(np.average([row[name] for row in rows[1:]], weights=lessons))
        if type(teacher.agent) is Teacher:  # with demonstrations that the learner has never seen
            teacher = Seat(teacher.agent.with_stock(ENDLESS, derive_seed(seed, "unseen")))
        teacher.reset(_agent_seed(seed, "last teacher"))
    scores |= measures.inference_scores(
        problem, teacher, learner, sorted(set(SCHEDULES[config.schedule])), seed
    )
    scores |= measures.success_by_class(problem, learner, seed)
    return {name: round(score, 4) for name, score in scores.items()}


def _agent_seed(seed: int, purpose: str) -> int:
    """32 bits, which every library accepts, and which are too few to give back the seed of the goals."""
    return derive_seed(seed, purpose) % 2**32


def _is_code(spec: Any) -> bool:
    return not isinstance(spec, str | os.PathLike) or (":" in str(spec) and not os.path.isdir(spec))  # noqa: PTH112


def _teacher(problem: Problem, config: Config, seed: int) -> Seat | None:
    spec = config.teacher
    if isinstance(spec, str) and spec == NOBODY:
        return None
    if _is_code(spec):
        return Seat(own_agent("teacher", fresh_part(spec), problem, _agent_seed(seed, "teacher")))
    if isinstance(spec, str) and os.sep not in spec and not os.path.isdir(spec):  # noqa: PTH112
        one_of("teacher", spec, [*SPEAKERS, NOBODY, "a run folder", "FILE.py:NAME"])
    return Seat(load_teacher(spec, problem).with_stock(config.demonstrations, derive_seed(seed, "stock")))


def _learner(problem: Problem, config: Config, seed: int, resuming: bool) -> Seat:
    """It is given neither the teacher's settings nor the goals that lessons are drawn from."""
    problem, seed = problem.changed(goal=None), _agent_seed(seed, "weights")
    if not config.has_our_learner:
        return Seat(own_agent("learner", part_to_train(config.learner, resuming), problem, seed))
    from ..nn.optim import check_device  # these need torch
    from .student import Student

    check_device(config.device)
    learning = Learning(**{each.name: getattr(config, each.name) for each in fields(Learning)})
    return Seat(Student(config.learner, problem, learning, seed))


def trainable_problem(id: str, config: Config, **settings: Any) -> Problem:
    if id.rpartition("/")[2] in ("FetchShow-v0", "FetchTell-v0"):
        raise SettingError(
            f"lessons are held on {ID}, and their run then plays {id}: use --schedule, not --env"
        )
    problem = learnable_problem(id, config, **settings)
    if not _is_code(config.learner):
        one_of("learner", config.learner, [*LISTENERS, "FILE.py:NAME"])
    if not _is_code(config.teacher):
        _teacher(problem, config, 0)  # refuses a bad one
    return problem


train = train_function("teaching", ID, Config(), trainable_problem, learn)
