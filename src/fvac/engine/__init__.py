"""A simulator's states in integer slots, stepped in batches by Python or by compiled drivers."""
