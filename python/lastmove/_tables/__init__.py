"""Tables of values, and the patterns in them."""
