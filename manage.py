#!/usr/bin/env python
"""Hedgerow's commands from a checkout. Installed, the same commands are `hedgerow COMMAND`."""

from console.cli import main

if __name__ == "__main__":
    main()
