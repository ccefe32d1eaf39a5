"""Records, and the bundles that are compiled from them."""
