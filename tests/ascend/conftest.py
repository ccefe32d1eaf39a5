import os

# Tests count compiles, and the thresholds are the defaults.
os.environ["LANEWISE_CACHE_BYTES"] = "0"
os.environ["XDG_DATA_HOME"] = os.path.join(os.path.dirname(__file__), "../../build/data")
for name in ("BUNDLE", "RECORD", "STRICT", "TUNING"):
    os.environ.pop(f"LANEWISE_{name}", None)
