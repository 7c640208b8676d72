"""Gymnasium environments as problems. Nothing imports this until an environment is used."""
