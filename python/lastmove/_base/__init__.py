"""The lowest layer, and the only one that the Rust core calls."""
