"""Copies of states: how they are made, for Gymnasium too, and the check that they are faithful."""
