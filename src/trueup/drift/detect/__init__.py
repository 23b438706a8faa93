"""Looking at the real objects, and turning what differs into findings."""
