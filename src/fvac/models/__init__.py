"""What users describe: simulators, and the quantities that they ask about."""
