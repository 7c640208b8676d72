"""The default learner: a Fleming-Viot actor-critic that spends its steps where they matter."""
