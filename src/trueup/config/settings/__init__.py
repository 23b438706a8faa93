"""`trueup.hcl`: what it can say, and which of those files hold for a root."""
