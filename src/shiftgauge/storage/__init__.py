"""Files on disk: one atomic write, one lock, one array codec, and versioned records with migrations."""
