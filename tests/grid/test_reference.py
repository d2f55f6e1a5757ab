import json
import os
from pathlib import Path

import numpy as np
import pytest

import buildworld


@pytest.mark.reference
def test_every_episode_of_the_original_is_reproduced():
    lines = (
        Path(os.environ["BUILDWORLD_REFERENCE_DATA"], "buildworld_episodes.jsonl").read_text().splitlines()
    )
    assert len(lines) == 100
    for episode in map(json.loads, lines):
        env = buildworld.make("BuildWorld-v0", task=episode["task"], size=episode["size"])
        env.reset(options={"start": episode["start"], "target": episode.get("target")})
        rewards = []
        for action in episode["actions"]:
            env.step({"architect": 0})
            observations, reward, *_ = env.step({"builder": action})
            rewards.append(reward["architect"])
        assert rewards == episode["rewards"]
        assert not env.agents
        assert observations["builder"]["scene"].tolist() == np.float32(episode["end_scene"]).tolist()
        pinned_at_end = env.reset(options={"start": episode["end"], "target": episode.get("target")})[0]
        assert pinned_at_end["builder"]["scene"].tolist() == observations["builder"]["scene"].tolist()
