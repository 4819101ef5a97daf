"""Other libraries' games and models, in and out: PettingZoo, OpenSpiel, Gymnasium and torch."""
