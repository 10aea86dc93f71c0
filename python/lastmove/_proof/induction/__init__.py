"""The proof by induction: its encoding, obligations, validation and text."""
