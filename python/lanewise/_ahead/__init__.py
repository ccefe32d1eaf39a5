"""From records and modules to a bundle."""
