"""Packages of any kind: their addresses, archives, checksums and signatures, and the lock file."""
