"""What every layer shares: errors, limits, notices, array types, class names and `Predictions`."""
