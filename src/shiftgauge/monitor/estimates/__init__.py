"""Each window's estimate, from its scores, its own labels and the labels of earlier windows."""
