"""`Formula`, its expression grammar and its generated source."""
