"""What is known about the Helm provider."""
