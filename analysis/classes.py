"""The response classes."""

import pandas as pd

NON_RESPONDER = "Non-responder"
MODEST = "Modest responder"
STABLE = "Stable responder"
REGRESSING = "Regressing responder"
NOT_RELIABLE = "Not reliable"

RESPONDERS = (MODEST, STABLE, REGRESSING)
SCORED = (NON_RESPONDER, *RESPONDERS)  # A class's position is its score.
CLASSES = (*SCORED, NOT_RELIABLE)


def count_classes(classes: pd.DataFrame) -> pd.DataFrame:
    """A row per arm of each study, with a column of animals for each class.

    An animal with several tumours counts once, in the class of its least responsive reliable one.
    """
    ranked = classes.sort_values("classification", key=lambda names: names.map(CLASSES.index), kind="stable")
    classes = ranked.drop_duplicates(["study_id", "treatment", "animal_id"])
    indicators = pd.DataFrame({name: classes["classification"] == name for name in CLASSES})
    arm = [classes[column] for column in ("study_id", "treatment", "is_control")]
    return indicators.groupby(arm).sum().reset_index()
