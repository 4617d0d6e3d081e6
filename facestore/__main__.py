"""The `facestore` command, which `python -m facestore` runs too."""

import gc
import os


def run() -> None:
    """Loading numba makes many objects and no garbage, so collecting is made rare, and skipped on the way out."""
    gc.set_threshold(200_000)
    from facestore.cli import INTERRUPTED, main

    try:
        main(prog_name="facestore")
    except SystemExit as ending:
        if ending.code == INTERRUPTED:  # the catalog is closed; a thread that is still compiling need not finish
            os._exit(INTERRUPTED)
        raise
    finally:
        gc.freeze()


if __name__ == "__main__":
    run()
