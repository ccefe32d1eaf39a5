"""All of the package that knows PyTorch. Importing this module alone imports nothing."""
