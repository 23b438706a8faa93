"""What is known about the AWS provider."""
