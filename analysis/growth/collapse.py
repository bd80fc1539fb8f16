"""The marginal likelihood of the control model, with its gradient.

    y = X·β + U·(study effect + animal effect) + noise,    β ~ N(centre, I)

U is a column of ones, or ones and days if slopes vary too. Let Z = [X, y], and V be the covariance
of y given β. Each level of V is an update of rank one or two (Woodbury), so A = Z'V⁻¹Z is a sum over
cells, schedules and studies (see `summaries`), and the likelihood follows from that small matrix.

The gradient is written out because differentiating this graph symbolically takes five times
as long to compile and to run. With W = E[(−β, 1)(−β, 1)' | y], it is −½ that of
F = log|V| + tr(W·A) at fixed W (Fisher's identity).
"""

import numpy as np
from numba import njit

from analysis.arrays import Floats, Integers

# Inlined, so that the compiler knows q and unrolls its loops.
_compiled = njit(error_model="numpy", no_cfunc_wrapper=True, forceinline=True)

# A 2 × 2 matrix by rows. Without slopes, only its first element matters.
Square = tuple[float, float, float, float]


@_compiled
def collapse(  # noqa: C901
    terms: Floats,
    variances: Floats,
    centre: Floats,
    cells: Floats,
    schedules: Floats,
    visits: Integers,
    schedule_study: Integers,
    q: int,
) -> tuple[float, Floats, Floats, Floats, Floats]:
    """Integrate out β and the study and animal effects.

    `terms` is X without its column of ones, transposed: (k − 1, cells). `variances` are those of
    the noise, the animals' levels and the studies' levels; then, if slopes vary, the animals'
    covariance of level and slope, and the variances of their slopes and the studies'. The rest
    are as `summaries.summarise` gives them, and `q` is the number of columns of U.

    Returns the log likelihood, its gradients by `terms` and by `variances`, and the mean (k,) and
    flattened covariance (k·k,) of β given the data.
    """
    noise = variances[0]
    animal, study = (variances[1], 0.0, 0.0, 0.0), (variances[2], 0.0, 0.0, 0.0)
    if q == 2:
        animal, study = (variances[1], variances[3], variances[3], variances[4]), (variances[2], 0.0, 0.0, variances[5])
    k, n_cells, n_schedules = len(centre), terms.shape[1], len(schedule_study)
    n_studies = schedule_study[-1] + 1

    # Rows of [Z, days] for each cell; T = U'[Z, days] for each schedule's average animal; U'V⁻¹[Z, days] by study.
    z, t, v = np.ones((n_cells, k + q)), np.zeros((q * n_schedules, k + q)), np.zeros((q * n_studies, k + q))
    a = np.zeros((k + 1, k + 1))
    for c in range(n_cells):
        count, z[c, k], scatter, day = cells[4 * c], cells[4 * c + 1], cells[4 * c + 2], cells[4 * c + 3]
        for i in range(1, k):
            z[c, i] = terms[i - 1, c]
        if q == 2:
            z[c, k + 1] = day
        _add_form(a, z, c, 1, (count / noise, 0.0, 0.0, 0.0))
        a[k, k] += scatter / noise
    for visit in range(0, len(visits), 2):
        g, c = visits[visit], visits[visit + 1]
        _add_row(t, q * g, z, c, 1.0)
        if q == 2:
            _add_row(t, q * g + 1, z, c, z[c, k + 1])
    log_det = n_points = n_animals = 0.0
    for g in range(n_schedules):
        animals = schedules[6 * g]
        for i in range(q):
            t[q * g + i, k] += schedules[6 * g + 1 + i]
        r, determinant = _resolvent(noise, _by_u(t, q * g, q), animal)
        m = _product(animal, r)
        _add_form(a, t, q * g, q, _scaled(m, -animals / noise))
        a[k, k] -= _trace(_product(m, _scatter(schedules, g))) / noise
        _add_rows(v, q * schedule_study[g], t, q * g, q, _scaled(r, animals))
        log_det += animals * np.log(determinant)
        n_points += animals * t[q * g, 0]
        n_animals += animals
    log_det += (n_points - 2 * n_animals) * np.log(noise)
    for s in range(n_studies):
        j, determinant = _resolvent(1.0, _by_u(v, q * s, q), study)
        _add_form(a, v, q * s, q, _scaled(_product(study, j), -1.0))
        log_det += np.log(determinant)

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
        for other in range(k):
            covariance[i * k + other] = -a[i, other]
            w[i, other] = a[i, k] * a[other, k] - a[i, other]

    # Back through the studies, the schedules and the cells: d_x is the derivative of F by x.
    d_v, d_t, d_z, by_w = np.zeros(v.shape), np.zeros(t.shape), np.zeros(z.shape), np.zeros((2, k + q))
    d_noise = (n_points - 2 * n_animals) / noise
    d_animal = d_study = (0.0, 0.0, 0.0, 0.0)
    for s in range(n_studies):
        precision = _by_u(v, q * s, q)
        j, _ = _resolvent(1.0, precision, study)
        n = _product(study, j)
        spread = _times_w(by_w, v, q * s, q, w)
        d_study = _sum(d_study, _product(j, _sum(precision, _product(spread, _transpose(j)), -1.0)), 1.0)
        _add_rows(d_v, q * s, by_w, 0, q, _scaled(n, -2.0))
        d_precision = _sum(n, _product(n, _product(spread, n)), 1.0)
        for i in range(q):
            for other in range(q):
                d_v[q * s + i, (k + 1) * other] += d_precision[2 * i + other]
    for g in range(n_schedules):
        animals, s, design = schedules[6 * g], schedule_study[g], _by_u(t, q * g, q)
        r, _ = _resolvent(noise, design, animal)
        m = _product(animal, r)
        spread = _sum(_scatter(schedules, g), _times_w(by_w, t, q * g, q, w), animals)
        through_study = _scaled(_product(r, _product(_cross(t, q * g, d_v, q * s, q), r)), animals)
        r_spread = _product(r, spread)
        d_animal = _sum(d_animal, _product(_sum(_scaled(r, animals), through_study, -1.0), design), 1.0)
        d_animal = _sum(d_animal, _product(r_spread, _transpose(r)), -1.0)
        d_noise += animals * _trace(r) - _trace(through_study)
        d_noise += _trace(_product(m, _sum(r_spread, spread, 1 / noise))) / noise
        _add_rows(d_t, q * g, by_w, 0, q, _scaled(m, -2 * animals / noise))
        _add_rows(d_t, q * g, d_v, q * s, q, _scaled(_transpose(r), animals))
    for c in range(n_cells):
        count = cells[4 * c]
        d_noise -= (count * _times_w(by_w, z, c, 1, w)[0] + cells[4 * c + 2]) / noise**2
        _add_row(d_z, c, by_w, 0, 2 * count / noise)
    for visit in range(0, len(visits), 2):
        g, c = visits[visit], visits[visit + 1]
        _add_row(d_z, c, d_t, q * g, 1.0)
        if q == 2:
            _add_row(d_z, c, d_t, q * g + 1, z[c, k + 1])

    by_terms, by_variances = np.empty(terms.shape), np.empty(3 * q)
    for c in range(n_cells):
        for i in range(1, k):
            by_terms[i - 1, c] = -0.5 * d_z[c, i]
    derivatives = (d_noise, d_animal[0], d_study[0], d_animal[1] + d_animal[2], d_animal[3], d_study[3])
    for i in range(3 * q):
        by_variances[i] = -0.5 * derivatives[i]
    return logp, by_terms, by_variances, beta, covariance


@_compiled
def _add_row(target: Floats, into: int, rows: Floats, row: int, weight: float) -> None:
    for i in range(rows.shape[1]):
        target[into, i] += weight * rows[row, i]


@_compiled
def _add_rows(target: Floats, into: int, rows: Floats, first: int, q: int, weights: Square) -> None:
    """Add weights·T, where T is the q rows from the first."""
    for i in range(q):
        for j in range(q):
            _add_row(target, into + i, rows, first + j, weights[2 * i + j])


@_compiled
def _add_form(target: Floats, rows: Floats, first: int, q: int, weights: Square) -> None:
    """Add T'·weights·T."""
    for left in range(q):
        for right in range(q):
            weight = weights[2 * left + right]
            for i in range(len(target)):
                for j in range(len(target)):
                    target[i, j] += weight * rows[first + left, i] * rows[first + right, j]


@_compiled
def _times_w(by_w: Floats, rows: Floats, first: int, q: int, w: Floats) -> Square:
    """Store T·W in `by_w`, and return T·W·T'."""
    for row in range(q):
        for i in range(len(w)):
            total = 0.0
            for j in range(len(w)):
                total += w[i, j] * rows[first + row, j]
            by_w[row, i] = total
    return _cross(by_w, 0, rows, first, q)


@_compiled
def _cross(left: Floats, i: int, right: Floats, j: int, q: int) -> Square:
    """The q rows of one from row i, times the transpose of the other's from row j."""
    a = b = c = d = 0.0
    for column in range(left.shape[1]):
        a += left[i, column] * right[j, column]
        if q == 2:
            b += left[i, column] * right[j + 1, column]
            c += left[i + 1, column] * right[j, column]
            d += left[i + 1, column] * right[j + 1, column]
    return a, b, c, d


@_compiled
def _by_u(rows: Floats, first: int, q: int) -> Square:
    """The columns of T that belong to U: the first and the last."""
    if q == 1:
        return rows[first, 0], 0.0, 0.0, 0.0
    return rows[first, 0], rows[first, -1], rows[first + 1, 0], rows[first + 1, -1]


@_compiled
def _scatter(schedules: Floats, g: int) -> Square:
    return schedules[6 * g + 3], schedules[6 * g + 4], schedules[6 * g + 4], schedules[6 * g + 5]


@_compiled
def _resolvent(diagonal: float, design: Square, covariance: Square) -> tuple[Square, float]:
    """The inverse and the determinant of diagonal·I + design·covariance."""
    a, b, c, d = _sum((diagonal, 0.0, 0.0, diagonal), _product(design, covariance), 1.0)
    determinant = a * d - b * c
    return _scaled((d, -b, -c, a), 1 / determinant), determinant


@_compiled
def _product(x: Square, y: Square) -> Square:
    return x[0] * y[0] + x[1] * y[2], x[0] * y[1] + x[1] * y[3], x[2] * y[0] + x[3] * y[2], x[2] * y[1] + x[3] * y[3]


@_compiled
def _sum(x: Square, y: Square, weight: float) -> Square:
    return x[0] + weight * y[0], x[1] + weight * y[1], x[2] + weight * y[2], x[3] + weight * y[3]


@_compiled
def _scaled(x: Square, weight: float) -> Square:
    return weight * x[0], weight * x[1], weight * x[2], weight * x[3]


@_compiled
def _transpose(x: Square) -> Square:
    return x[0], x[2], x[1], x[3]


@_compiled
def _trace(x: Square) -> float:
    return x[0] + x[3]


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
