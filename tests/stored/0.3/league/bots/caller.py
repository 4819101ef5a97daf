import arena


class Caller(arena.Policy):
    def probabilities(self, batch):
        return [(0.25, 0.75)] * len(batch)
