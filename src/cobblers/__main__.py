"""`python -m cobblers`."""

import sys

from cobblers.cli.app import main

sys.exit(main())
