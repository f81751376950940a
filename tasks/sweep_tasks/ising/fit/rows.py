"""The tables of `ising.fit`: the estimates, and a check of them on people who are held out."""

import numpy as np

from sweep.task import Graph, Rows, Table, step
from sweep_tasks.ising.fit.pseudolikelihood import logistic_fit, predicted_opinions
from sweep_tasks.ising.fit.scenarios import ERRORS_TO_END
from sweep_tasks.ising.fit.survey import Fit, memory, standardised
from sweep_tasks.numerics.arrays import Floats, Floats32, Integers

FOLDS = 5
_LEAST_CHANCE = 1e-12

TABLES = {
    "estimates": Table(
        "A row for beta, the constant and each column of `fields`, with a 95% interval. A person's "
        "field is constant + sum(estimate * column). A field's interval is infinite if beta may be "
        "0. `log_odds` is what a unit adds to the log-odds of +1, and is known even then. "
        "`answers` counts the respondents who differ from the column's commonest value.",
        {
            "parameter": str,
            "estimate": float,
            "low": float,
            "high": float,
            "log_odds": float,
            "log_odds_se": float,
            "answers": int,
        },
    ),
    "fits": Table(
        "A row per cell: how well answers are predicted when they are held out, with friends and "
        "by the fields alone. A log loss is per answer, and lower is better. `improvement` is the "
        "difference between the two.",
        {
            "people": int,
            "answers": int,
            "lambda_max": float,
            "accuracy": float,
            "fields_accuracy": float,
            "log_loss": float,
            "fields_log_loss": float,
            "improvement": float,
            "improvement_se": float,
        },
    ),
}


def _ratio_intervals(best: Floats, covariance: Floats) -> tuple[Floats, Floats]:
    """Return Fieller's interval for each coefficient divided by the first, which is beta."""
    spread = ERRORS_TO_END**2 * covariance
    clearance = best[0] ** 2 - spread[0, 0]
    if clearance <= 0:
        return np.full(len(best), -np.inf), np.full(len(best), np.inf)
    middle = (best * best[0] - spread[0]) / clearance
    half = np.sqrt(np.maximum(middle**2 - (best**2 - spread.diagonal()) / clearance, 0))
    return middle - half, middle + half


@step("ising.estimate_rows")
def estimate_rows(*, fit: Fit, names: list[str], answers: Integers, columns: Floats) -> Rows:
    """Return the rows of `estimates`."""
    best, covariance, fields = fit["coefficients"], fit["covariance"], columns[answers != 0]
    commonest = [np.unique(column, return_counts=True)[1].max() for column in fields.T]
    rows = {
        "parameter": names,
        "estimate": np.append(best[0], best[1:] / best[0]),
        "log_odds": 2 * best,
        "answers": len(fields) - np.array([0, 0, *commonest]),
    }
    if covariance is not None:
        errors = np.sqrt(covariance.diagonal())
        low, high = _ratio_intervals(best, covariance)
        low[0], high[0] = best[0] - ERRORS_TO_END * errors[0], best[0] + ERRORS_TO_END * errors[0]
        rows |= {"low": low, "high": high, "log_odds_se": 2 * errors}
    return {"estimates": rows}


def _folds(answers: Integers, seed: list[int]) -> list[Integers]:
    """Deal the respondents into folds."""
    shuffled = np.random.default_rng(seed).permutation(np.flatnonzero(answers))
    return [shuffled[fold::FOLDS] for fold in range(FOLDS)]


@step("ising.held_out", version=2, memory=memory)
def held_out(
    *, graph: Graph, answers: Integers, columns: Floats, fold: int, seed: list[int]
) -> Floats32:
    """Return the chances of one fold's answers, with friends and without, shaped (2, its people).

    Neither fit sees those answers.
    """
    survey, hidden = standardised(graph, answers, columns).survey, _folds(answers, seed)[fold]
    survey.answers[hidden] = 0
    seen = survey.answers != 0
    alone = logistic_fit(survey.traits[seen], survey.answers[seen], survey.prior_precision[1:, 1:])
    opinions = np.array([predicted_opinions(survey, [fold, *seed]), np.tanh(survey.traits @ alone)])
    return ((1 + answers * opinions)[:, hidden] / 2).astype(np.float32)


@step("ising.fit_rows", version=2)
def fit_rows(
    *, graph: Graph, answers: Integers, folds: list[Floats32], seed: list[int], largest: float
) -> Rows:
    """Return a cell's row of `fits`. `largest` is lambda_max."""
    answered, chances = np.concatenate(_folds(answers, seed)), np.hstack(folds, dtype=float)
    count = len(answered)
    losses = -np.log(np.maximum(chances, _LEAST_CHANCE))
    gains, centred = losses[1] - losses[0], np.zeros(len(answers))
    centred[answered] = gains - gains.mean()
    # Two friends who agree each help to predict the other, so their gains go together.
    between_friends = max(float(centred[graph.sources] @ centred[graph.indices]), 0)
    accuracies = np.mean(chances > 0.5, axis=1)
    row = {
        "people": len(answers),
        "answers": count,
        "lambda_max": largest,
        "accuracy": accuracies[0],
        "fields_accuracy": accuracies[1],
        "log_loss": losses[0].mean(),
        "fields_log_loss": losses[1].mean(),
        "improvement": gains.mean(),
        "improvement_se": np.sqrt(centred @ centred + between_friends) / count,
    }
    return {"fits": row}
