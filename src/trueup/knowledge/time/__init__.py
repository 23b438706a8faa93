"""What is known about the time provider."""
