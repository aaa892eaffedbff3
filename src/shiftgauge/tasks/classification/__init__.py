"""One class for each row: its labels, metrics and signals."""
