"""One simulated subject: an agent on its own schedule and noise."""

from motor_envs.lab import catalog, rollouts
from motor_envs.lab.experiments.design import Experiment
from motor_envs.lab.experiments.recorder import Recorder, Recording
from motor_envs.lab.experiments.schedule import make_env
from motor_envs.lab.seeds import base_seed


def subject_seed(seed: int, index: int) -> int:
    """It fixes the subject's order of trials and motor noise, whatever the agent."""
    return base_seed(seed, "subject", index)


class Subject:
    def __init__(self, design: Experiment, maker: catalog.Maker, seed: int, index: int) -> None:
        self._recordings: list[Recording] = []
        self.env = Recorder(make_env(design), subject_seed(seed, index), self._recordings.append)
        self.agent = maker(self.env, base_seed(seed, "agent", index))

    def advance(self, trials: int) -> list[Recording]:
        """The next trials. The agent learns from them, unless it is a planner or a fixed policy."""
        self._recordings.clear()
        if hasattr(self.agent, "learn"):
            self.agent.learn(trials=trials)
        if len(self._recordings) not in (0, trials):
            raise ValueError(
                f"the agent's learn(trials={trials}) ran {len(self._recordings)} trials"
            )
        while len(self._recordings) < trials:
            rollouts.play(self.agent, self.env)
        return self._recordings.copy()
