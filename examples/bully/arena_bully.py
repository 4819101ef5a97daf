import arena


class Bully(arena.Agent):
    """Always takes the highest-numbered action."""

    def act(self, obs: arena.Observation) -> int:
        return obs.legal_actions[-1]


@arena.hookimpl
def arena_register_agents(register):
    register("bully", Bully)
