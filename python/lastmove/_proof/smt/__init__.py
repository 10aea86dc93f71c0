"""Terms, their SMT-LIB form, and the client of the Z3 process."""
