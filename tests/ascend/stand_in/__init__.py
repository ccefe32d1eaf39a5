"""Stand-ins for what needs an NPU. FAKE_ASCEND names the folder that they were built in."""
