"""Tables of many runs: the papers', and a user's own sweeps."""
