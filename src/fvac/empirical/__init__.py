"""What the transitions so far say about the cells: counts, a model, and its evaluation."""
