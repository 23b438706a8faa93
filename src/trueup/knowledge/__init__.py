"""What schemas leave unsaid about each provider, kept apart from the logic that uses it."""
