"""`python -m cobblers`."""

from cobblers.cli.app import run

run()
