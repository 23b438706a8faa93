"""Reading each kind of block into the model. A new argument or block starts here."""
