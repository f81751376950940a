"""The objectives of a front: one that a seed set spends, and those that it gains in return."""

from sweep_tasks.cascade.objectives.cost import COST
from sweep_tasks.cascade.objectives.fairness import FAIRNESS
from sweep_tasks.cascade.objectives.spread import SPREAD

# Every front has spread. Any further gain is a share between 0 and 1.
FURTHER_GAINS = (FAIRNESS,)
GAINS = (SPREAD, *FURTHER_GAINS)
OBJECTIVES = (COST, *GAINS)
