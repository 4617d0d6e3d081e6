"""The weights of the log odds (odds.py) and of confidence (belief.py). tools/fit_weights.py fits them."""

WEIGHTS: dict[str, dict[str, float]] = {
    "lone": {
        "constant": -3.79,
        "likeness": 2.17,
        "crowd": -1.86,
        "typical": -0.68,
        "host known": 0.47,
        "standing out to a known host": 3.6,
        "host tightness": -0.81,
        "repeats": 0.65,
        "reach": 0.87,
    },
    "group": {
        "constant": 0.54,
        "likeness": -0.32,
        "crowd": -0.61,
        "typical": 0.06,
        "host size": -0.11,
        "repeats": 0.22,
        "reach": -0.4,
        "touch": 0.91,
        "touch against the host's own": 0.92,
        "guest size": -1.4,
        "touch of a large guest": 0.67,
        "standing out as a small guest": 3.88,
    },
    "face": {
        "constant": -4.73,
        "likeness": 1.32,
        "crowd": -3.71,
        "typical": -0.4,
        "host size": -0.02,
        "standing out to a known host": 1.41,
        "repeats": 0.34,
        "touch": 1.2,
        "reach": 1.71,
    },
}
CONFIDENCE = {"constant": 1.26, "posterior": 0.53}
