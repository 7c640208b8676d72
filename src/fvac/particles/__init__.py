"""Weighted particles with ancestry, stored states, and resampling. It knows no method."""
