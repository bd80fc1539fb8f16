"""Classify every tumour against the fitted growth of its study's controls."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from analysis.errors import AnalysisError
from analysis.growth.band import StudyGrowth
from analysis.growth.curve import DRAWS, Growth
from analysis.growth.drift import Comparer, Lines, fit_lines
from analysis.growth.judging import Judge
from analysis.growth.measurements import TUMOUR, in_order, waterfall
from analysis.growth.settings import Settings
from analysis.growth.summaries import slope_origin
from analysis.sampling.posterior import Posterior

DosingStarts = Mapping[str, float | None]

_CALL_COLUMNS = ["classification", "gr", "gr_se", "flag", "reason", "complete_response", "regrowth_day"]
_CONFIDENCE_COLUMNS = ["p_responder", "response_day", "response_days", "response_ongoing", "flips_with"]


@dataclass(frozen=True)
class Classification:
    """Bands are in log10 mm³."""

    classes: pd.DataFrame  # A row per tumour.
    band: pd.DataFrame  # A row per study and day.
    own_bands: pd.DataFrame  # A row per measurement, under the individual model.


@dataclass(frozen=True)
class FittedControls:
    """`posterior` is the fit to `controls`, which are as `control_rows` gives them, history included."""

    controls: pd.DataFrame
    posterior: Posterior

    @cached_property
    def lines(self) -> Lines:
        return fit_lines(self.controls)

    @cached_property
    def comparer(self) -> Comparer:
        return Comparer(self.lines)

    def conflicts(self, study_id: str) -> bool:
        check = self.comparer.check(study_id)
        return bool(check and check.conflicts)

    def growth(self, settings: Settings, draws: int = DRAWS) -> Growth:
        growth = Growth.of(self.posterior, slope_origin(self.controls), draws)
        if growth.is_individual or settings.rules != "calibrated":
            return growth
        return growth.fanned(self.lines, np.random.default_rng(settings.seed))

    def judges(
        self,
        rows: pd.DataFrame,
        settings: Settings | Mapping[str, Settings],
        dosing_starts: DosingStarts,
        *,
        draws: int = DRAWS,
        trusting: bool = False,
    ) -> Iterator[tuple[pd.DataFrame, Judge]]:
        """The rows of each study that is in the fit, in order, and their judge.

        Studies may have `settings` of their own. If `trusting`, each is taken to grow like the others.
        """
        by_study = dict(iter(self.controls.groupby("study_id")))
        growth, last_day = None, self.controls["day"].max()
        for study_id, its_rows in in_order(rows).groupby("study_id"):
            if (controls := by_study.get(study_id)) is None:
                continue
            own = settings if isinstance(settings, Settings) else settings[str(study_id)]
            assert own.end_day is not None
            growth = growth or self.growth(own, draws)
            check = self.comparer.check(str(study_id)) if own.rules == "calibrated" and not trusting else None
            # The band is never extrapolated, even when the end day lies past the last control.
            end_day = min(last_day, own.end_day)
            yield (
                its_rows,
                Judge(StudyGrowth(growth, controls, check), its_rows, own, dosing_starts[str(study_id)], end_day),
            )


def classify(
    rows: pd.DataFrame,
    fitted: FittedControls,
    settings: Settings,
    dosing_starts: DosingStarts,
    *,
    trusting: bool = False,
) -> Classification:
    assert settings.end_day is not None
    calls, bands = [], []
    own_bands = [rows[[*TUMOUR, "day"]].iloc[:0].assign(estimate=np.nan, lower=np.nan, upper=np.nan)]
    for study, judge in fitted.judges(rows, settings, dosing_starts, trusting=trusting):
        study_id = study["study_id"].iloc[0]
        if not judge.counts.any():
            raise AnalysisError(
                f"No measurement of study {study_id} counts: none is after both the start of dosing and the "
                "start of steady growth, and before the cut-off. Check the cut-off and the dosing start."
            )
        bands.append(pd.DataFrame({"study_id": study_id, **judge.study_band()}))
        if settings.growth_model == "individual":
            own_bands.append(study[[*TUMOUR, "day"]].assign(**judge.own_bands())[~judge.is_undosed])
        its_calls = judge.calls()
        calls += [
            [*name, *(getattr(call, column) for column in _CALL_COLUMNS), *(sure[c] for c in _CONFIDENCE_COLUMNS)]
            for name, call, sure in zip(judge.names, its_calls, judge.confidence(its_calls), strict=True)
            if call
        ]
    classes = pd.DataFrame(calls, columns=[*TUMOUR, "is_control", *_CALL_COLUMNS, *_CONFIDENCE_COLUMNS])
    classes = classes.astype(dict.fromkeys(TUMOUR, "str")).merge(waterfall(rows, settings.end_day))
    return Classification(classes, *(pd.concat(parts, ignore_index=True) for parts in (bands, own_bands)))
