"""The marginal likelihood of the control model, with its gradient.

    y = X·β + study effect + animal effect + noise,    β ~ N(centre, I)

Let Z = [X, y], and V be the covariance of y given β. Each level of V is a rank-one update
(Sherman-Morrison), so A = Z'V⁻¹Z is a sum over cells, schedules and studies (see `summaries`),
and the likelihood follows from that small matrix.

The gradient is written out because differentiating this graph symbolically takes five times
as long to compile and to run. With W = E[(−β, 1)(−β, 1)' | y], it is −½ that of
F = log|V| + tr(W·A) at fixed W (Fisher's identity).
"""

import numpy as np
from numba import njit

from analysis.arrays import Floats, Integers

_compiled = njit(error_model="numpy", no_cfunc_wrapper=True)


@_compiled
def collapse(  # noqa: C901
    terms: Floats,
    variances: Floats,
    centre: Floats,
    cells: Floats,
    schedules: Floats,
    visits: Integers,
    schedule_study: Integers,
) -> tuple[float, Floats, Floats, Floats, Floats]:
    """Integrate out β and the study and animal effects.

    `terms` is X without its column of ones, transposed: (k − 1, cells). `variances` are those of
    the noise, the animals and the studies. The rest are as `summaries.summarise` gives them.

    Returns the log likelihood, its gradients by `terms` and by `variances`, and the mean (k,) and
    flattened covariance (k·k,) of β given the data.
    """
    noise, animal, study = variances[0], variances[1], variances[2]
    k, n_cells, n_schedules = len(centre), terms.shape[1], len(schedule_study)
    n_studies = schedule_study[-1] + 1
    count, mean, cell_scatter = cells[0::3], cells[1::3], cells[2::3]
    animals, offset, scatter = schedules[0::3], schedules[1::3], schedules[2::3]

    # Rows of Z for each cell, summed for each schedule's average animal, then 1'V⁻¹Z by study.
    z, t, v = (np.ones((n_cells, k + 1)), np.zeros((n_schedules, k + 1)), np.zeros((n_studies, k + 1)))
    a = np.zeros((k + 1, k + 1))
    log_det = 0.0
    for c in range(n_cells):
        for i in range(1, k):
            z[c, i] = terms[i - 1, c]
        z[c, k] = mean[c]
        _add_square(a, z, c, count[c] / noise)
        a[k, k] += cell_scatter[c] / noise
    for visit in range(0, len(visits), 2):
        _add_row(t, visits[visit], z, visits[visit + 1], 1.0)
    n_points = n_animals = 0.0
    for g in range(n_schedules):
        t[g, k] += offset[g]
        total = noise + t[g, 0] * animal
        _add_square(a, t, g, -animals[g] * animal / (total * noise))
        a[k, k] -= scatter[g] * animal / (total * noise)
        _add_row(v, schedule_study[g], t, g, animals[g] / total)
        log_det += animals[g] * np.log(total)
        n_points += animals[g] * t[g, 0]
        n_animals += animals[g]
    log_det += (n_points - n_animals) * np.log(noise)
    for s in range(n_studies):
        _add_square(a, v, s, -study / (1 + study * v[s, 0]))
        log_det += np.log1p(study * v[s, 0])

    # Add the prior, and sweep out β. That leaves −Cov(β), E(β) and the quadratic form.
    for i in range(k):
        a[i, i] += 1
        a[i, k] += centre[i]
        a[k, i] += centre[i]
        a[k, k] += centre[i] ** 2
    for i in range(k):
        log_det += np.log(a[i, i])
        _sweep(a, i)
    logp = -0.5 * (a[k, k] + log_det + n_points * np.log(2 * np.pi))

    beta, covariance, w = np.empty(k), np.empty(k * k), np.ones((k + 1, k + 1))
    for i in range(k):
        beta[i] = a[i, k]
        w[i, k] = w[k, i] = -a[i, k]
        for j in range(k):
            covariance[i * k + j] = -a[i, j]
            w[i, j] = a[i, k] * a[j, k] - a[i, j]

    # Back through the studies, the schedules and the cells: d_x is the derivative of F by x.
    d_v, d_t, d_z = np.empty(v.shape), np.empty(t.shape), np.empty(z.shape)
    d_noise, d_animal, d_study = (n_points - n_animals) / noise, 0.0, 0.0
    for s in range(n_studies):
        inflation = 1 + study * v[s, 0]
        shrinkage = study / inflation
        square = _square_and_slope(w, v, s, d_v, -shrinkage)
        d_v[s, 0] += shrinkage + shrinkage**2 * square
        d_study += v[s, 0] / inflation - square / inflation**2
    for g in range(n_schedules):
        s, total = schedule_study[g], noise + t[g, 0] * animal
        weight = animal / (total * noise)
        square = animals[g] * _square_and_slope(w, t, g, d_t, -animals[g] * weight) + scatter[g]
        _add_row(d_t, g, d_v, s, animals[g] / total)
        d_total = (animals[g] + square * weight) / total
        for i in range(k + 1):
            d_total -= animals[g] / total**2 * d_v[s, i] * t[g, i]
        d_noise += d_total + square * weight / noise
        d_animal += t[g, 0] * d_total - square / (total * noise)
    for c in range(n_cells):
        square = count[c] * _square_and_slope(w, z, c, d_z, count[c] / noise) + cell_scatter[c]
        d_noise -= square / noise**2
    for visit in range(0, len(visits), 2):
        _add_row(d_z, visits[visit + 1], d_t, visits[visit], 1.0)

    by_terms, by_variances = np.empty(terms.shape), np.empty(3)
    for c in range(n_cells):
        for i in range(1, k):
            by_terms[i - 1, c] = -0.5 * d_z[c, i]
    by_variances[0], by_variances[1], by_variances[2] = -d_noise / 2, -d_animal / 2, -d_study / 2
    return logp, by_terms, by_variances, beta, covariance


@_compiled
def _add_row(target: Floats, into: int, rows: Floats, row: int, weight: float) -> None:
    for i in range(rows.shape[1]):
        target[into, i] += weight * rows[row, i]


@_compiled
def _add_square(target: Floats, rows: Floats, row: int, weight: float) -> None:
    """Add weight·xx', where x is the row."""
    for i in range(rows.shape[1]):
        for j in range(rows.shape[1]):
            target[i, j] += weight * rows[row, i] * rows[row, j]


@_compiled
def _square_and_slope(w: Floats, rows: Floats, row: int, slopes: Floats, weight: float) -> float:
    """Return x'Wx, where x is the row, and store the derivative of weight·x'Wx in `slopes`."""
    square = 0.0
    for i in range(len(w)):
        product = 0.0
        for j in range(len(w)):
            product += w[i, j] * rows[row, j]
        slopes[row, i] = 2 * weight * product
        square += product * rows[row, i]
    return square


@_compiled
def _sweep(a: Floats, pivot: int) -> None:
    """The symmetric sweep operator, in place."""
    inverse = 1 / a[pivot, pivot]
    for i in range(len(a)):
        for j in range(len(a)):
            if i != pivot and j != pivot:
                a[i, j] -= a[i, pivot] * a[pivot, j] * inverse
    for i in range(len(a)):
        a[i, pivot] = a[pivot, i] = a[i, pivot] * inverse
    a[pivot, pivot] = -inverse
