# Open MPI, built with nicsel.
