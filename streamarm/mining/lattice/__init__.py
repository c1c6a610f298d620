"""Candidates and counts that follow changing baskets, as in Dynamic Itemset Counting (Brin et al., 1997)."""
