"""Cells: the summaries of observations that methods count, steer and store by."""
