"""Whether copies of a simulator are faithful and independent: before a job, and during it."""
