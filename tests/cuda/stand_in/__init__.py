"""Stand-ins for what needs a GPU. FAKE_CUDA names the folder that they were built in."""
