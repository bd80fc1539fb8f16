"""The values that options take, and what each means to a user."""

DAY_ZERO = {
    "implant": "The day of implant",
    "dosing": "The first day of dosing",
    "first-measurement": "The first measurement",
}
TRAILING_ZEROS = {
    "missing": "the animals had died, and the zeros are padding",
    "regressed": "the tumours had disappeared",
}
UNITS = {"mm3": "mm³", "cm3": "cm³"}
DECIMAL_MARKS = ("point", "comma")

GROWTH_MODELS = {"two-stage": "Two-stage", "linear": "Linear"}
RULES = {"calibrated": "Calibrated", "inspectumours": "INSPECTumours"}

POOLED = "All studies"  # Stands for the study of a pooled result, which has none.

SETTING_HELP = {
    "growth_model": "Two-stage allows an early phase before steady growth. Linear fits one slope throughout.",
    "rules": "The calibrated rules make fewer false calls. The INSPECTumours rules reproduce that tool, "
    "for checking old reports.",
    "end_day": "The last day of control data to model. Suggested: the last day on which half of the "
    "controls were still measured. For immunotherapy, consider the last day of dosing.",
    "cutoff_day": "Ignore later measurements when classifying. By default all of them count.",
    "consecutive": "Measurements in a row below the band that make a responder (m). Suggested: 3, or the "
    "number of measurements a week if that is higher.",
    "floor": "Smaller volumes, in mm³, are raised to this before a logarithm is taken.",
    "min_points": "Animals with fewer measurements are left out, and listed.",
    "seed": "The same seed gives the same result.",
}
