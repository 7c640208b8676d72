"""The simulator contract and its adapters."""
