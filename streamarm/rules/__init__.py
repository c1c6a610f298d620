"""Itemsets in, rules out: thresholds, the budget, measures, queries and deltas."""
