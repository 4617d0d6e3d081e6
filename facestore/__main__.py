"""The `facestore` command, which `python -m facestore` runs too."""

import gc


def run() -> None:
    """Loading numba makes many objects and no garbage, so collecting is made rare, and skipped on the way out."""
    gc.set_threshold(200_000)
    from facestore.cli import main

    try:
        main(prog_name="facestore")
    finally:
        gc.freeze()


if __name__ == "__main__":
    run()
