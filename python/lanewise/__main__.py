"""`python -m lanewise`, which is the command `lanewise`."""

import sys

from lanewise._command import main

if __name__ == "__main__":
    sys.exit(main())
