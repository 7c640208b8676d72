"""The published methods: Algorithm 1, TDAC, the one-set estimator, and FVRL."""
