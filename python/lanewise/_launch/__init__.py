"""Streams, graphs and prepared programs."""
