"""Regression: a model that predicts a number. An error is always the prediction less the truth."""
