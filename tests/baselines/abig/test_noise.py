import numpy as np
import pytest

from buildworld_baselines import abig


def test_the_builder_imitates_what_it_heard_and_the_architect_models_what_it_sent(tmp_path):
    imitated, modelled = [], []

    class Obedient:
        def act_batch(self, observations):
            return observations["message"]

        def imitate(self, experience):
            imitated.append(np.mean(experience.messages == experience.actions))

    def planner(states, model, builder_model):
        modelled.append(np.einsum("smm->", builder_model(model.builder_scene(states))) / 6 / len(states))
        return np.zeros(len(states), int)

    config = abig.Config(builder=Obedient, planner=planner, iterations=1, units=8, architect_rate=0.03)
    abig.train(config=config, out=tmp_path, progress=False, messages=6, noise=0.6, horizon=10)
    assert imitated == [1]
    assert np.mean(modelled) == pytest.approx(0.4 + 0.6 / 6, abs=0.05)
