"""The guaranteed interval: draws, bets, and the bounds that follow."""
