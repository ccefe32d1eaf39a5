"""What `lanewise.optim` is made of."""
