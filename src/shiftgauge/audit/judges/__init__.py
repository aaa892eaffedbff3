"""Judges: other models' answers on the same rows. They shape the guess, so they cannot void the guarantee."""
