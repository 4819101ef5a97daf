from gymnasium import spaces
from pettingzoo import ParallelEnv


class Higher(ParallelEnv):
    """Each seat names a number, and wins the difference."""

    def __init__(self):
        self.metadata, self.possible_agents = {}, ["left", "right"]

    def observation_space(self, agent):
        return spaces.Discrete(1)

    def action_space(self, agent):
        return spaces.Box(0, 1, (1,))

    def reset(self, seed=None, options=None):
        self.agents = list(self.possible_agents)
        return dict.fromkeys(self.agents, 0), {name: {} for name in self.agents}

    def step(self, actions):
        names, self.agents = self.agents, []
        lead = float(actions["left"][0] - actions["right"][0])
        seen, ended, cut = (dict.fromkeys(names, value) for value in (0, True, False))
        return seen, {"left": lead, "right": -lead}, ended, cut, {name: {} for name in names}
