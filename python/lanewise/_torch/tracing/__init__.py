"""What a trace needs for tensors: their stand-in, and PyTorch's modes and custom gradients."""
