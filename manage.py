#!/usr/bin/env python3
from grainqc.cli import main

if __name__ == "__main__":
    main()
