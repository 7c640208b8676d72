"""The default learner where a table cannot serve: an actor-critic network, in JAX."""
