"""The `consul` backend: `api` makes the requests, and `backend` has the layout."""
