"""Pure functions of a log."""
