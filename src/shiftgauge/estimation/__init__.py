"""From signals and labels to a belief, its metrics, segments, next steps and verdict."""
