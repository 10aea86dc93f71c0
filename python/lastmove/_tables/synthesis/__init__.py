"""The search for a formula that fits a table, and its out-of-sample test."""
