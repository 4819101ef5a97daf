class Rules:
    num_players: int
    num_actions: int
    num_features: int
    def fill(self, memory: bytearray) -> None: ...
