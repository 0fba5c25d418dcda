# The Slurm plug-in.
