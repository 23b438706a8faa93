"""The hand changes, all made in prod. No change hides another, so a platform's are all made at once.

A model chose them, as the kinds that people make on call, without reading trueup's drift code, its
knowledge of providers, its drift tests or its manual. Don't drop or soften one to raise a figure.
"""
