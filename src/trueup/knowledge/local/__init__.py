"""What is known about the local provider."""
