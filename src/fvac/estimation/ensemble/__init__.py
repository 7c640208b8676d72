"""The estimator for models whose states cannot be listed: weighted particles, steered by cells."""
