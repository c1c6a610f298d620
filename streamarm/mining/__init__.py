"""Baskets in, itemsets out: the algorithms and the kernels that they share."""
