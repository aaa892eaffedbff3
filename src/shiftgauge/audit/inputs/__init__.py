"""The rows as a labeller meets them: where they live, what is shown of them, and the sheets."""
