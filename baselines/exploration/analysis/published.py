"""The children's figures in Kosoy et al. (2020), from their own mazes. The walks are not public."""

CHILDREN = "children (published)"
COVERAGE = {"low": 0.22, "medium": 0.44, "high": 0.71}
STEPS = {"low": 94.9, "medium": 89.4, "high": 66.0}
CONSISTENCY = {"free": 0.8961, "goal": 0.9604}
