"""Child processes: forking, write protection, signals and termination."""
