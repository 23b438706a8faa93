"""How Azure refuses to create an object while something that it names is too new to be seen."""

NOT_YET_VISIBLE = (("azurerm_role_assignment", r"\bPrincipalNotFound\b"),)
