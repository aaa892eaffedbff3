"""Labelling as a team: who said what of each row, and who has which rows out."""
