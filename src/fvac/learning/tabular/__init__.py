"""The default learner for discrete observations: a Fleming-Viot actor-critic on a table."""
