"""Static analysis of a game's rules, and of the data that they read."""
