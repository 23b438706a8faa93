"""The `kubernetes` backend: `access` signs in, `api` makes the requests, and `backend` has the layout."""
