"""`fvac.estimate`: long-run quantities that rare states decide, with an interval."""
