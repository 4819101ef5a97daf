"""From the text of a spec to a game, an agent or a recipe for one."""
