"""A worker that steers itself, and says what it got."""

import nicsel

nicsel.steer()  # Before NCCL or UCX starts.
print(nicsel.select()[0]["device"])
