"""The arrays that a prepared function gets, which record what NumPy and PyTorch are asked to do."""
