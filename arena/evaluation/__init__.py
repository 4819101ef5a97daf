"""How exploitable a player is: exactly for a policy, and by sampling for an agent."""
