"""What the figures call the columns of the Ising tables."""

AXIS_LABELS = {
    "magnetisation": "mean opinion",
    "markup": "gain in mean opinion (markup)",
    "markup_ratio": "relative gain (markup_ratio)",
    "budget_share": "share of the budget",
    "ambient_field": "mean ambient field",
    "susceptibility": "susceptibility",
    "beta_factor": "conformity (beta_factor)",
    "beta": "conformity (beta)",
    "g": "strength of own leanings (g)",
    "budget": "the campaign's budget",
    "burn_in": "attempted flips before measuring (burn_in)",
    "missing_ties": "share of ties that the data lacks",
    "survey_fraction": "share of people surveyed",
    "threshold": "strongest leaning targeted (threshold)",
}
