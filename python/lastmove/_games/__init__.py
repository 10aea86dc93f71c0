"""The games, one per module.

Users query a game's `Position`. The rest of the package uses its `PositionAdapter`.
"""
