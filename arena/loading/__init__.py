"""From a spec to a game or an entrant: its source, its files, and its checkpoint."""
