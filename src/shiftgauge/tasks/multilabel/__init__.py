"""Any number of tags a row. Each tag is two classes, and the folder adds what ties them together."""
