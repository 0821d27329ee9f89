"""Studies that put agents and envs together, and the command line."""
