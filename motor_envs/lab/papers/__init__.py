"""Both papers, simulated again from real samples, with each claim put to a stated rule."""
