"""Experiments: scoring policies, and comparing methods over seeds."""
