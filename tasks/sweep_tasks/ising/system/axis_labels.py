"""What the figures call the columns of the Ising tables."""

AXIS_LABELS = {
    "magnetisation": "mean opinion",
    "markup": "gain in mean opinion (markup)",
    "markup_ratio": "relative gain (markup_ratio)",
    "budget_share": "share of the budget",
    "ambient_field": "mean ambient field",
    "susceptibility": "susceptibility",
}
