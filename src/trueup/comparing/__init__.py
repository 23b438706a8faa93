"""Planning with trueup and with a team's own Terraform or OpenTofu, to see whether the plans agree.

`plans` compares two plans in the JSON format that all three print. It is pure, and knows neither tool.
"""
