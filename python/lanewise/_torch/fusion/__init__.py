"""Rewrites a graph of ATen ops so that each run of pointwise ones is one kernel."""
