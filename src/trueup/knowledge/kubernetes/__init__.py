"""What is known about the Kubernetes provider."""
