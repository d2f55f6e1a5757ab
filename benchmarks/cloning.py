"""The cost of one epoch of ABIG's cloning on one core: compiled, and by torch's autograd."""

import time

import numpy as np

import buildworld
from buildworld_baselines import abig
from buildworld_baselines.abig.agents import Builder

PUBLISHED_MS = 55  # the authors' code, with the paper's settings
ENV = buildworld.make("BuildWorld-v0")


def epoch_ms(device, moves, epochs, **settings):
    rng = np.random.default_rng(0)
    frame = abig.Experience(rng.random((moves, 12), np.float32), *rng.integers((18, 6), size=(moves, 2)).T)
    for count in (1, epochs):  # the first compiles
        config = abig.Config(**settings, builder_epochs=count, device=device)
        builder = Builder(ENV.observation_space("builder"), ENV.action_space("builder"), config, 0)
        began = time.process_time()
        builder.imitate(frame)
    return 1000 * (time.process_time() - began) / epochs


if __name__ == "__main__":
    cases = [
        ("`--preset paper`", 12_000, 50, {"preset": "paper"}),
        ("the defaults", 12_000, 50, {}),
        ("32 units", 6_000, 50, {"units": 32, "batch": 250}),
        ("512 units, ten times the moves", 120_000, 1, {"units": 512}),
    ]
    lines = []
    for name, moves, epochs, settings in cases:
        # "cpu:0" is one of torch's devices, and so takes the path that "cuda" does.
        ours, torchs = (epoch_ms(device, moves, epochs, **settings) for device in ("cpu", "cpu:0"))
        lines.append((name, moves, ours, torchs, f"{torchs / ours:.1f}×"))
    print(
        buildworld.Table(["settings", "moves", "ms an epoch", "autograd", "ratio"], lines).formatted(
            "markdown"
        )
    )
    print(f"\nThe paper's epoch against the authors' {PUBLISHED_MS} ms: {PUBLISHED_MS / lines[0][2]:.1f}×")
