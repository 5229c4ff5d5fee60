"""Batches: the tasks of a file, each as an ordinary run, and a report computed from their logs."""
