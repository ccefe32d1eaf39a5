"""Hands a graph of ATen ops to the fuser, and writes the graph that runs its kernels."""
