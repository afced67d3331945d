"""Scorers, which judge the product from outside, through its command line."""
