"""Label Studio: an audit's rows as its tasks, and its exports as labels. Only files pass between the two."""
