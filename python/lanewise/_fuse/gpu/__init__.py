"""`lw.fuse` on CuPy's arrays. CuPy is never imported here: a program that has them did that."""
