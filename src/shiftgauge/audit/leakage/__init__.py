"""Knowing the rows that a model was trained on, so that no audit counts them."""
