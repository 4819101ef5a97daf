import arena


class Careless(arena.Agent):
    def __init__(self, slips):
        self.slips = slips

    def act(self, obs):
        return 99 if self.rng.random() < self.slips else int(obs.view.card > 0)
