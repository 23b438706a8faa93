"""What every layer may use: diagnostics, addresses, a run's surroundings, and shared plumbing."""
