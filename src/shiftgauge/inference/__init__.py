"""Running a model over rows, or opening its log. It ends in `Predictions`."""
