"""gadjax and its baselines do the same workload here. Each library is imported only by its own side."""
