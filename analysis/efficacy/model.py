"""The ordered logistic model of response class, in PyMC.

    P(class ≤ k) = logistic(threshold[k] − the arm's level − study effect)

A treatment's effect is its level minus its control's. A group is one arm of one study.
"""

from typing import Any

import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.transforms import log_exp_m1

from analysis.efficacy import LEVEL_SD
from analysis.sampling.declare import indices, numbers


def ordered_logistic() -> pm.Model:
    with pm.Model(coords={"boundary": range(3), "middle_class": range(2)}, check_bounds=False) as model:
        # Controls have a level like any arm. Fixing theirs at 0 would centre every arm's prior on
        # it, and many active arms would then drag a small control arm up towards themselves.
        level = pm.Normal("level", numbers("level_centre", "arm"), LEVEL_SD, dims="arm")

        # The data cannot tell the studies' mean from a shift of the thresholds. Measuring both
        # from that mean is the same model, without a ridge for the sampler to follow.
        mean, study = _study_effects()
        # Gaps on the softplus scale: on the log scale, an empty class makes the sampler diverge.
        gap = pm.HalfFlat("gap", default_transform=log_exp_m1, dims="middle_class")
        threshold = pm.Deterministic("threshold", pm.Flat("first") + pt.stack([0, gap[0], gap.sum()]), dims="boundary")
        pm.Potential("threshold_prior", pm.logp(pm.StudentT.dist(nu=3, mu=-mean, sigma=2.5), threshold))

        latent = level[indices("group_arm")] + study[indices("group_study")]

        # P(class k) = logistic(c[k] − latent)·logistic(latent − c[k−1])·(1 − exp(c[k−1] − c[k])).
        # An edge is a group and a threshold, with the group's animals just below and just above it.
        margin = latent[indices("edge_group")] - threshold[indices("edge_threshold")]
        below, above = numbers("edge_below"), numbers("edge_above")
        widths = pt.log1mexp(-gap)
        pm.Potential(
            "classes",
            (above * margin - (above + below) * pt.softplus(margin)).sum() + (numbers("middle_classes") * widths).sum(),
        )
    return model


def _study_effects() -> tuple[Any, Any]:
    """Effects that are N(0, sigma_study²), as their mean and their deviations from it.

    Centred effects make a funnel where sigma_study is small, and non-centred ones where it is
    large. Scaling them by their approximate posterior SD avoids both.
    `information` is a guess at each study's precision, and affects only the sampler's speed.
    """
    numbers("several_studies", "if_several")  # Empty with one study, which has no study effect.
    # Not half-t: where nothing responded the data cannot bound it, and chains get lost in that tail.
    sigma = pm.HalfNormal("sigma_study", 2.5, dims="if_several").sum()
    information = numbers("information", "study")
    raw, studies = pm.Flat("raw", dims="study"), information.shape[0]
    stretch = pt.sqrt(1 + information.mean() * sigma**2)
    mean_stretch = pt.sqrt(1 + sigma**2 / (2.5**2 * studies))
    mean, deviations = raw.mean() / mean_stretch, (raw - raw.mean()) / stretch
    log_jacobian = -(studies - 1) * pt.log(stretch) - pt.log(mean_stretch)
    pm.Potential("standard_normal", -0.5 * ((mean + deviations) ** 2).sum() + log_jacobian)
    return sigma * mean, pm.Deterministic("study_effect", sigma * deviations, dims="study")
