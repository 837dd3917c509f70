"""`python -m phasescope_app` is the `phasescope` command."""

import sys

from phasescope_app.cli import main

if __name__ == "__main__":
    sys.exit(main())
