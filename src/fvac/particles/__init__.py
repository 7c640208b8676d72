"""The particle engine, and Fleming-Viot on top of it. Knows no problem and no learner."""
