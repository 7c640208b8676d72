"""The estimator for models whose states that matter can be listed."""
