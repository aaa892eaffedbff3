"""Planning and running stress tests, from a model or from its scores."""
