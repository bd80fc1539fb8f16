"""A read-out in plain text, for the page, the report and the command line alike."""

from collections.abc import Callable, Iterator
from typing import Any

import pandas as pd

from analysis.endpoints import ALPHA
from analysis.endpoints.animals import RATE_FLOOR
from analysis.endpoints.day import LEAST_REMAINING
from analysis.endpoints.synergy import BLISS, HIGHEST, VERDICTS
from analysis.survival import MOST_FOR_EXACT
from controlbank.errors import name_some
from controlbank.reports.tables import with_bounds
from controlbank.workflows.drugs import Drug
from controlbank.workflows.quality import idle_exclusions
from controlbank.workflows.readouts import MOST_IN_DETAIL, Readout

FORMULAS = {
    "tgi": "TGI = 100 × (1 − mean treated (V − V₀) / mean reference (V − V₀)).",
    "t_over_c": "T/C = mean treated V / mean reference V.",
    "rate_t_over_c": "Rate-based T/C = 10^(difference in mean log₁₀ slope × days).",
    "variants": "Relative TGI puts V / V₀ in place of V − V₀, and area TGI the area under V.",
    "mrecist": "From day 10, the best change and the best running mean of changes are below −95 and −40% for CR, "
    "−50 and −20% for PR, and +35 and +30% for SD (Gao et al. 2015).",
    "event": "Times are interpolated on the log scale, and an animal without the event is censored on its last day.",
    "emax": "The curve, rate = E₀ + (Emax − E₀) × dose^h / (ED50^h + dose^h), is drawn where the "
    "trend is clear and the ED50 lies among the doses.",
    "synergy": "The gain is the expected growth rate less the combination's, with its 95% interval. Bliss expects "
    "A + B − control, and highest single agent min(A, B). The symbol follows the adjusted p.",
}
METHODS = [
    "The unit is the animal, and days count from the start of dosing. V₀ is its last volume on or before that start. "
    "Volumes are raw. Between two of an animal's measurements its volume is interpolated on the log scale; nothing "
    "is carried past its last.",
    " ".join(FORMULAS[name] for name in ("tgi", "t_over_c", "variants"))
    + f" Their 95% intervals are Fieller's. {FORMULAS['rate_t_over_c']} Its slopes run up to the day, with a floor of "
    f"{RATE_FLOOR:g} mm³ (Hather et al. 2014). Differences between means are tested by Welch's t.",
    f"{FORMULAS['mrecist']} Response rates have exact binomial intervals.",
    f"{FORMULAS['event']} Curves and medians are Kaplan-Meier estimates. The log-rank test has its usual p and, for "
    f"up to {MOST_FOR_EXACT} animals, an exact one, which is the one that is adjusted.",
    "Dose response and synergy use each animal's log₁₀ growth rate up to the day, or until its tumour vanished. "
    "Adjusted p-values are Hochberg's, within each study and measure. Intervals are not adjusted.",
]
_MOST_NAMED = 4

Row = dict[Any, Any]


def title(readout: Readout) -> str:
    return f"Read-out: {name_some(readout.study_ids, 4)}"


def reference(readout: Readout) -> str:
    return readout.settings.reference or "the controls"


def event(readout: Readout) -> str:
    settings = readout.settings
    if settings.event_volume:
        return f"{settings.event_volume:g} mm³"
    named = {2.0: "doubling", 3.0: "tripling"}
    return named.get(settings.event_multiple, f"{settings.event_multiple:g} times the baseline")


def findings(readout: Readout) -> list[str]:
    """What one study shows. For several, only how many responded."""
    if len(readout.study_ids) > 1:
        return _overview(readout)
    parts = (_inhibition, _responses, _survival, _tolerability, _doses, _synergy)
    return [sentence for part in parts if (sentence := " ".join(part(readout)))]


def cautions(readout: Readout) -> list[str]:
    """What a reader should know before trusting the endpoints."""
    endpoints, new = readout.endpoints, readout.inputs.new
    arms, animals, groups = endpoints.arms, endpoints.animals, endpoints.groups
    is_several = len(new) > 1

    def named(rows: pd.DataFrame, text: Callable[[Row], str]) -> str:
        return _name(rows, lambda row: text(row) + f" in {row['study_id']}" * is_several)

    guessed = [
        f"day {endpoints.dosing_starts[s.study_id]:g}" + f" in {s.study_id}" * is_several
        for s in new
        if s.dosing_start_day is None and s.study_id in endpoints.days
    ]
    references = arms[groups.arm_is_reference].groupby("study_id")
    sizes = references[["animals", "remaining"]].sum()
    growth = animals[groups.is_reference].groupby("study_id")["volume_change"].mean()
    thinned = arms[(arms["remaining"] < LEAST_REMAINING * arms["animals"]) & (arms["animals"] > 1)]
    thinned = thinned[thinned["study_id"].isin(sizes.index[sizes["remaining"] > 0])]
    rows = readout.rows
    notes = {
        "The start of dosing is not recorded, so the first measurements are taken for it: {}. If that is wrong, "
        "set it in the study's details.": name_some(guessed, _MOST_NAMED),
        "Study {} has no control arm, so it has no TGI or T/C.": [
            n for n in endpoints.days.index if n not in sizes.index
        ],
        "Study {} has no measurement left after dosing began.": [
            name for name in readout.study_ids if pd.isna(endpoints.days.get(name))
        ],
        "Study {} has no reference animal left on that day.": sizes.index[sizes["remaining"] == 0].tolist(),
        "The reference tumours of study {} did not grow, so it has no TGI.": growth.index[growth <= 0].tolist(),
        "Animals had left by the day of comparison, which biases TGI and T/C; the rate-based T/C still has them. "
        "Remaining: {}.": named(thinned, lambda arm: f"{arm['remaining']} of {arm['animals']} of {arm['treatment']}"),
        "Without a baseline above 0 at the start of dosing, an animal has no mRECIST class and no multiple of "
        "growth: {}.": named(animals[~(animals["baseline"] > 0)], lambda a: f"{a['animal_id']} of {a['treatment']}"),
        "In study {}, an animal with several tumours has their mean volume. To judge one side alone, exclude the "
        "other.": rows.loc[rows["tumour"] != "", "study_id"].unique().tolist(),
    }
    said = [
        note.format(names if isinstance(names, str) else name_some(names, _MOST_NAMED))
        for note, names in notes.items()
        if names
    ]
    if readout.analysis:  # Its own cautions say these.
        return said
    simulated = ["These data are simulated." if all(s.simulated for s in new) else "Some studies are simulated."]
    return simulated * any(s.simulated for s in new) + said + idle_exclusions(rows, readout.inputs.exclusions)


def describe_drug(drug: Drug) -> list[str]:
    effects = drug.effects
    compared, studies = effects.dropna(subset="tgi"), effects["study_id"].nunique()
    lines = [f"{drug.name} was given to {_count(effects['animals'].sum(), 'animal')} in {_count(studies, 'study')}."]
    if len(compared):
        lines[0] += f" Its median TGI is {compared['tgi'].median():.0f}%, over {_count(len(compared), 'arm')}."
    if evaluable := effects["median_best_response"].count():
        shrank = effects["mrecist"].isin(["CR", "PR"]).sum()
        lines.append(f"By mRECIST, {shrank} of {_count(evaluable, 'arm')} had a complete or partial response.")
    lines += [
        f"In {row['tumour_model']}, {row['studies']} studies of {row['regimen']} together give a rate-based T/C of "
        f"{_interval(row, 'standard_t_over_c', '.2g')}."
        for row in drug.pooled.head(6).to_dict("records")
    ]
    return lines + ["Some of these studies are simulated, and are never pooled with real ones."] * bool(
        effects["simulated"].any()
    )


def _overview(readout: Readout) -> list[str]:
    treated = readout.endpoints.best_responses.query("~is_control").dropna(subset="best_response")
    shrank = treated["mrecist"].isin(["CR", "PR"])
    by_arm = shrank.groupby(treated["treatment"]).agg(["sum", "size", "mean"]).reset_index().query("sum > 0")
    best = _name(by_arm.sort_values("sum", ascending=False), lambda a: f"{a['treatment']} ({a['sum']} of {a['size']})")
    lines = [
        f"In {len(readout.study_ids)} studies, {shrank.sum()} of {len(treated)} evaluable treated animals had a "
        "complete or partial response by mRECIST." + f" Most were with {best}." * bool(best)
    ]
    return lines + [f"Curves and each study's sections are given for up to {MOST_IN_DETAIL} studies at a time."] * (
        not readout.is_detailed
    )


def _inhibition(readout: Readout) -> Iterator[str]:
    arms = readout.arms.dropna(subset="tgi").sort_values("tgi", ascending=False, kind="stable")
    if arms.empty:
        return
    day, start = arms["day"].iloc[0], readout.endpoints.dosing_starts[readout.study_ids[0]]
    when = f"On day {day:g} of dosing (study day {day + start:g})" if start else f"On day {day:g}"
    shown = arms if len(arms) <= _MOST_NAMED else arms.head(3)
    values = [
        f"{_interval(arm, 'tgi', '.0f', '%', is_first=not place)} with {arm['treatment']}"
        for place, arm in enumerate(shown.to_dict("records"))
    ]
    yield f"{when}, tumour growth inhibition (TGI) was {'highest at ' * (len(shown) < len(arms))}{_join(values)}."
    tested = arms.dropna(subset="p")
    clear = tested[tested["p_adjusted"] < ALPHA]
    for word, its in [("less", clear[clear["tgi"] > 0]), ("more", clear[clear["tgi"] < 0])]:
        if len(its):
            few = len(its) <= _MOST_NAMED
            which = _join(its["treatment"].tolist()) if few else f"{len(its)} of {len(tested)} arms"
            yield f"{which} grew clearly {word} than {reference(readout)} (adjusted p < {ALPHA})."
    if len(tested) and clear.empty:
        yield f"No arm differs clearly from {reference(readout)} (adjusted p ≥ {ALPHA})."


def _responses(readout: Readout) -> Iterator[str]:
    arms = readout.endpoints.responses.query("~is_control").eval("shrank = cr + pr\nevaluable = animals - ne")
    assert isinstance(arms, pd.DataFrame)
    if not (evaluable := arms["evaluable"].sum()):
        return
    best = arms[arms["shrank"] > 0].sort_values("response_rate", ascending=False, kind="stable")
    named = _name(best, lambda a: a["treatment"] + f" ({a['shrank']} of {a['evaluable']})" * (a["animals"] > 1))
    yield (
        f"By mRECIST, {arms['sd'].sum()} of {evaluable} treated animals had stable disease, and "
        f"{arms['shrank'].sum()} a complete or partial response{f': {named}' * bool(named)}."
    )


def _survival(readout: Readout) -> Iterator[str]:
    arms = readout.endpoints.survival
    tested = arms.dropna(subset="logrank_p")
    if tested.empty or not arms["events"].any():
        return

    def medians(rows: pd.DataFrame) -> str:
        return _join([f"{arm['median_days']:.1f} days with {arm['treatment']}" for arm in rows.to_dict("records")])

    arms = arms[arms["animals"] > 0].sort_values("median_days", ascending=False, kind="stable")
    reached = arms.dropna(subset="median_days")
    treated = reached[reached.index.isin(tested.index)]
    parts = [medians(reached[readout.endpoints.groups.arm_is_reference[reached.index]])]
    if len(treated) > _MOST_NAMED:
        parts.append(f"from {medians(treated[-1:])} to {medians(treated[:1])}")
    else:
        parts.append(medians(treated[::-1]))
    if unreached := _name(arms[arms["median_days"].isna()], lambda arm: arm["treatment"]):
        parts.append(f"not reached with {unreached}")
    yield f"The median time to {event(readout)} was {'; '.join(filter(None, parts))}."


def _tolerability(readout: Readout) -> Iterator[str]:
    arms = readout.endpoints.tolerability
    if lost := arms["lost_15"].sum():
        worst = arms[arms["lost_15"] > 0].sort_values("worst_nadir")
        named = _name(worst, lambda arm: f"{arm['treatment']} ({arm['lost_15']} of {arm['weighed']})")
        yield f"{_count(lost, 'animal')} lost 15% of their weight or more: {named}."
    elif len(arms):
        yield f"No animal lost 15% of its weight; the greatest loss was {abs(arms['worst_nadir'].min()):.1f}%."
    if len(deaths := readout.deaths):
        named = _name(deaths, lambda arm: f"{arm['treatment']} ({arm['died']})")
        yield f"{_count(deaths['died'].sum(), 'animal')} died: {named}."


def _doses(readout: Readout) -> Iterator[str]:
    series = readout.endpoints.dose_response.dropna(subset="p")
    for row in series.sort_values("given_with", kind="stable").drop_duplicates("drug").head(3).to_dict("records"):
        of = ("" if row["drug"].casefold() == "dose" else f" of {row['drug']}") + (
            f", given with {row['given_with']}" if row["given_with"] else ""
        )
        if row["p_adjusted"] >= ALPHA:
            yield f"Growth shows no clear trend with the dose{of}."
        else:
            is_bounded = pd.notna(row["ed50_lower"] + row["ed50_upper"])
            ed50 = f", with an ED50 of {_interval(row, 'ed50', '.3g', (' ' + row['unit']).rstrip())}" * is_bounded
            yield f"Growth {'slows' if row['trend'] < 0 else 'quickens'} with the dose{of}{ed50}."


def _synergy(readout: Readout) -> Iterator[str]:
    table = readout.endpoints.synergy.dropna(subset="p")
    if table.empty:
        return
    (synergistic, antagonistic), (better, worse) = VERDICTS[BLISS], VERDICTS[HIGHEST]
    phrases = {
        synergistic: "Synergistic by Bliss",
        antagonistic: "Antagonistic by Bliss",
        better: "Better than each of its drugs alone",
        worse: "Worse than one of its drugs alone",
    }
    if not table["verdict"].isin(VERDICTS[BLISS]).any() and (table["model"] == BLISS).any():
        yield "No combination is clearly synergistic or antagonistic by Bliss."
    for verdict, phrase in phrases.items():
        if named := _name(table[table["verdict"] == verdict], lambda row: row["treatment"]):
            yield f"{phrase}: {named}."


def _interval(row: Row, column: str, style: str, unit: str = "", *, is_first: bool = True) -> str:
    return with_bounds(
        [row[column + part] for part in ("", "_lower", "_upper")], style, unit, "95% interval " * is_first
    )


def _name(rows: pd.DataFrame, text: Callable[[Row], str]) -> str:
    return name_some(list(map(text, rows.to_dict("records"))), _MOST_NAMED)


def _join(parts: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def _count(number: int, thing: str) -> str:
    return f"{number:,} {thing if number == 1 else 'studies' if thing == 'study' else thing + 's'}"
