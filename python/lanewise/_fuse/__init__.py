"""`lw.fuse`: runs a function on lazy arrays, whose operations become fused kernels."""
