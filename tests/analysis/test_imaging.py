import numpy as np
import pytest
from scipy import optimize, stats
from sklearn.decomposition import NMF

from analysis.imaging.cohort import permutation_p
from analysis.imaging.conventional import changes, t_tests
from analysis.imaging.em import Model, fit_quantities
from analysis.imaging.fractions import propagate_errors
from analysis.imaging.histograms import Voxels, choose_edges
from analysis.imaging.response import Response, agreement
from analysis.imaging.selection import normalised, select

CENTRES = np.linspace(0.3, 2.2, 32)
# Each component's centre before and after. The last two respond.
PEAKS = np.array([(0.6, 0.6), (1.0, 1.0), (1.5, 1.6), (0.6, 0.9), (1.0, 1.45)])


def components(offsets=(0, 0)):
    peaks = (PEAKS + offsets)[..., None]
    return normalised((stats.norm.pdf(CENTRES, peaks, 0.17 * PEAKS[..., None]) + 1e-3).reshape(len(PEAKS), -1))


def simulate(rng, count, share=0.0, offset_sd=0.0, later=0.0):
    """Tumours' histograms, and the fraction of each that responded."""
    mix, reached = rng.dirichlet([1.5] * 3, count), share * rng.uniform(0.6, 1.2, (count, 2))
    shares = np.column_stack([mix[:, :2] * (1 - reached), mix[:, 2], mix[:, :2] * reached])
    expected = [9000 * its @ components(rng.normal([0, later], offset_sd)) for its in shares]
    return rng.poisson(expected).astype(float), shares[:, 3:].sum(axis=1)


def test_quantities_are_those_of_greatest_likelihood(rng):
    [counts], shapes = simulate(rng, 1, 0.6)[0], components()
    theirs = optimize.minimize(
        lambda q: -stats.poisson.logpmf(counts, 1000 * q @ shapes).sum(),
        np.ones(5),
        bounds=[(1e-9, None)] * 5,
        tol=1e-14,
    )
    assert fit_quantities(counts[None], shapes).quantities[0] == pytest.approx(1000 * theirs.x, abs=2)


def test_the_true_number_of_components_is_found_and_fits_as_well_as_scikit_learns(rng):
    counts = simulate(rng, 12)[0]
    model = select(counts, rng).model
    theirs = NMF(3, beta_loss="kullback-leibler", solver="mu", tol=1e-7, max_iter=20_000, random_state=0)
    other = Model(theirs.fit_transform(counts), theirs.components_)
    assert model.size == 3
    assert model.deviance(counts) < other.deviance(counts) + 1


@pytest.mark.parametrize("copies", [1, 4])
def test_propagated_errors_match_the_spread_of_poisson_replicates(rng, copies):
    """With copies, as when an image is up-sampled."""
    shapes, quantities = components(), np.array([3000, 2000, 2500, 1500, 2000]) * copies
    counts = copies * rng.poisson(quantities @ shapes / copies, (1500, shapes.shape[1])).astype(float)
    model = fit_quantities(counts, shapes)
    propagated, seen = propagate_errors(counts, model).mean(axis=0), np.cov(model.quantities.T)
    assert np.sqrt(np.diag(propagated)) == pytest.approx(np.sqrt(np.diag(seen)), rel=0.1)
    assert propagated[3:, 3:].sum() ** 0.5 == pytest.approx(seen[3:, 3:].sum() ** 0.5, rel=0.1)


def test_untreated_tumours_are_seldom_called_responders(rng):
    found = [Response(simulate(rng, 8)[0], simulate(rng, 8)[0], timepoints=2) for _ in range(40)]
    lone = [
        Response(each.concurrent, each.treated[[n]], timepoints=2, banked=each.controls)
        for each in found
        for n in range(4)
    ]
    assert np.mean([each.p_values[8:] < 0.05 for each in found]) < 0.06
    assert np.mean([each.p_values[-1] < 0.05 for each in lone]) < 0.08
    assert stats.kstest([each.cohort_p for each in found], "uniform").pvalue > 0.01
    assert np.mean([each.control_checks[1].any() for each in found]) < 0.15


@pytest.mark.parametrize("offset_sd", [0, 0.02])
def test_responses_are_found_and_measured(rng, offset_sd):
    cohorts = [(simulate(rng, 12, 0, offset_sd)[0], *simulate(rng, 10, 0.7, offset_sd)) for _ in range(8)]
    found = [Response(controls, treated, timepoints=2) for controls, treated, _ in cohorts]
    truth, fractions = np.array([cohort[2] for cohort in cohorts]), [each.fractions for each in found]
    assert np.mean([each.p_values[12:] < 0.05 for each in found]) >= 0.9
    assert max(each.cohort_p for each in found) < 0.01
    assert {(each.aligned, each.control_components) for each in fractions} == {(bool(offset_sd), 3)}
    assert np.sqrt(np.mean(([each.estimate for each in fractions] - truth) ** 2)) < (0.15 if offset_sd else 0.09)
    assert np.mean([each.bound for each in fractions] <= truth) >= 0.9


def test_a_response_that_only_shifts_the_values_is_not_taken_for_drift(rng):
    controls, treated = simulate(rng, 12, 0, 0.02)[0], simulate(rng, 6, 0, 0.02, later=0.2)[0]
    found = Response(controls, treated, timepoints=2)
    assert (found.p_values[12:] < 0.05).all()
    assert found.fractions.estimate.min() > 0.2
    assert Response(controls, treated[:1], timepoints=2).p_values[-1] < 0.05


@pytest.mark.parametrize("oddity", [{"share": 0.6}, {"later": 0.15}])
def test_a_planted_atypical_control_is_flagged(rng, oddity):
    controls = np.vstack([simulate(rng, 9)[0], simulate(rng, 1, **oddity)[0]])
    assert Response(controls, controls[:0], timepoints=2).control_checks[1].tolist() == [False] * 9 + [True]


def test_new_controls_are_checked_against_the_banked_ones(rng):
    banked = Response(controls := simulate(rng, 12)[0], controls[:0], timepoints=2).controls
    assert np.mean([agreement(banked, simulate(rng, 3)[0], 2, 0) < 0.05 for _ in range(40)]) <= 0.1
    assert agreement(banked, simulate(rng, 3, later=0.08)[0], 2, 0) < 0.05


def test_the_least_p_of_a_small_cohort_is_one_of_its_labellings(rng):
    counts = np.vstack([simulate(rng, 5)[0], simulate(rng, 3, later=0.5)[0]])
    assert permutation_p(counts, np.arange(8) >= 5, 3, rng) == pytest.approx(1 / 56)


def test_histograms_and_t_tests_agree_with_numpy_and_scipy(rng):
    tumours = [[Voxels(np.sort(rng.gamma(9, 0.1, rng.integers(500, 900)))) for _ in range(2)] for _ in range(9)]
    scans = [scan for its in tumours for scan in its]
    edges = choose_edges(scans)
    assert edges[[0, -1]] == pytest.approx(
        np.quantile(np.concatenate([s.values for s in scans]), [0.005, 0.995]), rel=0.02
    )
    assert (
        scans[0].histogram(edges).tolist() == np.histogram(scans[0].values.clip(edges[0], edges[-1]), edges)[0].tolist()
    )
    iqr = np.array([stats.iqr(after.values) - stats.iqr(before.values) for before, after in tumours])
    row = t_tests(changes(tumours), np.arange(9) >= 5, ["72"]).set_index("measure").loc["iqr_change"]
    assert (row["t"], row["p"]) == pytest.approx(stats.ttest_ind(iqr[5:], iqr[:5]))


def test_a_ready_histogram_is_merged_into_bins_without_a_comb():
    flat = Voxels(np.arange(100) / 40, np.full(100, 10.0))
    assert set(flat.histogram(choose_edges([flat]))[1:-1]) == {30}
