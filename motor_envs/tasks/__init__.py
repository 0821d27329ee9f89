"""What a trial costs, when it ends, and what the agent sees of it."""
