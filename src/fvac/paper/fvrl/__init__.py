"""FVRL, the paper's predecessor: thresholds for admitting jobs, and its Monte Carlo baseline."""
