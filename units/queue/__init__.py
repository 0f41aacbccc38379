"""Work stored as rows: the kinds of run, batches, leases and sweeps. A message only wakes a worker."""
