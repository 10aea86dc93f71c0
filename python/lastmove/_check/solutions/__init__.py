"""The implementations of the `Solution` protocol, and the code that builds and runs them."""
