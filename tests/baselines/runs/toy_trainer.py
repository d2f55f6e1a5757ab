"""An algorithm from another package. It starts fast, and its settings make it wait, fail or crash."""

import os
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import buildworld
from buildworld_baselines.runs.recorder import Recorder, planned_run


@dataclass(frozen=True, kw_only=True)
class Config:
    habit: str = "work"
    horizon: int = 3


def log(word, config, seed):
    with Path(os.environ["TOY_FOLDER"], "log").open("a") as file:
        print(word, config.habit, seed, os.getpid(), os.getppid(), file=file)


def train(id, config, *, out, seed, overwrite=False, resume=False, progress=True, **settings):
    problem = buildworld.make(id, **settings).problem
    recorder = Recorder(planned_run(out, "toy", problem, config, seed), overwrite, resume=resume)
    total = recorder.checkpoint.get("total", np.zeros(1))
    for step in range(len(recorder.metrics), config.horizon):
        log(f"step{step}", config, seed)
        if step == 1:
            misbehave(config, seed)
        total = total + np.random.default_rng([seed, step]).random()
        recorder.save({"episodes": step, "success": total[0] / config.horizon}, {"total": total})
    result = {"success": total[0] / config.horizon, "low": 0, "high": 1, "episodes": 10}
    threads = os.environ.get("OMP_NUM_THREADS", "").encode()
    return recorder.run.finish(result, {"total": total.tobytes(), "threads": threads})


def misbehave(config, seed):
    if config.habit == "raise":
        raise ZeroDivisionError("a bug of the user's")
    if config.habit == "crash":
        os._exit(9)
    if config.habit == "hoard" and os.environ.get("TOY_DISK"):
        import resource

        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
    if config.habit == "wait":
        log("waiting", config, seed)
        while not Path(os.environ["TOY_FOLDER"], "go").exists():
            time.sleep(0.02)
