"""What every other folder may use: checks of arguments, options, and the names of devices."""
