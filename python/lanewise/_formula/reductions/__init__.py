"""`lw.sum` and the other functions of whole rows."""
