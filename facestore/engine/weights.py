"""The weights of the log odds. tools/fit_weights.py fits them, and shows how they do on a set that was left out."""

WEIGHTS: dict[str, dict[str, float]] = {
 "lone": {'constant': -4.2, 'likeness': 1.779, 'crowd': -1.85, 'host known': 2.3, 'standing out': 1.297, 'typical': -0.432, 'touch': 0.714, 'touch for host': 0.225, 'host tightness': -0.505, 'repeats': 0.5, 'groups': 0.191},
 "group": {'constant': -6.9, 'likeness': 3.53, 'crowd': -5.0, 'host known': 0.139, 'standing out': -2.3, 'typical': -0.235, 'touch': 1.256, 'touch for host': 1.11, 'touch for guest': 0.576, 'host tightness': 0.618, 'guest tightness': 0.453, 'guest size': -1.0, 'repeats': 1.5, 'groups': .9},
 "face": {'constant': -8.3, 'likeness': 2.373, 'crowd': -3.1, 'host known': -1.954, 'host size': 0.681, 'standing out': 1.887, 'typical': -0.784, 'host tightness': -0.547, 'repeats': 1.32, 'groups': 1.399},
}
