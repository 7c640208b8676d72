"""Maps from observations to actions, and their files."""
