"""Exact answers for finite models, by sparse subtraction-free elimination."""
