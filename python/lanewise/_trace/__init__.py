"""Runs a Python function on stand-ins, and notes what it computes and what it reads."""
