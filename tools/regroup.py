#!/usr/bin/env python
"""`facestore maintain`, as a script for cron.

30 3 * * * /path/to/venv/bin/python /path/to/tools/regroup.py --backup /backups /photos/library.db
"""

from facestore.cli.nightly import maintain as main

if __name__ == "__main__":
    main()
