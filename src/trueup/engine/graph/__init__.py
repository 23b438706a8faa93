"""What can be known of a configuration without evaluating it: its blocks and what each one needs."""
