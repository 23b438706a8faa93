"""How Google Cloud refuses to create an object while something that it names is too new to be seen."""

NOT_YET_VISIBLE = (("google_*_iam_*", r"Service account \S+ does not exist"),)
