"""From the signals of new scores to a belief about the accuracy. docs/method.md explains it."""
