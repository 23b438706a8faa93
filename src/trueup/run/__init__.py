"""A root folder as a whole: lock its state, recover it, run the engine, and save."""
