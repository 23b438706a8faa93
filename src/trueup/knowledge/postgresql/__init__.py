"""What is known about the PostgreSQL provider."""
