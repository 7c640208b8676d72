"""Critics, actors, and the short loops that combine them into methods."""
