class Factorisation:
    num_infosets: int
    num_slots: int
