"""`fvac.train`, and its default method."""
