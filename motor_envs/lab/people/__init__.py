"""Published figures of human reaching, and agents scored against them."""
