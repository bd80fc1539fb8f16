"""The values that options take, and what each means to a user."""

from typing import Any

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

LAYOUTS = {
    "long": "a row for each measurement",
    "wide": "a row for each animal, with days across",
    "prism": "a column for each animal, with days down",
}
DATE_ORDERS = {"day-first": "31/01/24", "month-first": "01/31/24", "year-first": "24/01/31"}
FORMULAS = {
    "half": "L × W² / 2",
    "0.52": "0.52 × L × W²",
    "spheroid": "π/6 × L × W²",
    "mean-diameter": "π/6 × (L × W)^1.5",
    "ellipsoid": "π/6 × L × W × H",
    "half-box": "L × W × H / 2",
}
DUPLICATES = {
    "first": "the first is right",
    "last": "the last corrects the first",
    "mean": "they are repeated readings, so take their mean",
    "tumours": "they are different tumours on one animal",
    "animals": "they are different animals with one id",
}
SIDES = {"tumours": "the two tumours of one animal", "animals": "different animals, marked on the ear"}
READING_CHOICES = {
    "layout": LAYOUTS,
    "decimal": {"point": "1,234.5", "comma": "1.234,5"},
    "date_order": DATE_ORDERS,
    "error_cells": {"skip": "nothing was measured there"},
    "formula": FORMULAS,
    "duplicates": DUPLICATES,
    "sides": SIDES,
}
EACH_SHEET = "each"  # Stands for a sheet's name, to make every sheet a study.

READING_HELP = {
    "column": "The heading of the column that holds this, where it is not recognised.",
    "sheet": "The sheets that hold the measurements.",
    "layout": "How the table is arranged, where that is not recognised.",
    "formula": "How a volume is worked out from length, width and height.",
    "encoding": "For a text file whose letters look wrong, as it is not UTF-8, UTF-16 or Windows-1252.",
    "outcomes": "What was known only after treatment began. A model that saw it would seem better than it is.",
    "categorical": "Such as a stage or a batch. Each value is then a category, with no order.",
    "cohort": "For a table with no cohort column. By default the file's name.",
}
DETAIL_HELP = {
    "tumour_model": "Only studies of one tumour model share their controls.",
    "day_zero": "Only studies that count days from the same event share their controls.",
    "dosing_start_day": "Only later measurements can show a response.",
    "control_arms": "Only these arms teach the model what normal growth is.",
    "historical": "Historical studies are banked for their controls. New ones are classified first, then serve so too.",
    "trailing_zeros": "Padding is left out. A tumour that disappeared counts as a complete response.",
    "units": "The units of the volumes in the files. Results are always in mm³.",
    "study_date": "When the study began. It orders studies, and can narrow down history.",
    "site": "Where it was run. It can narrow down history.",
    "strain": "The host strain. It can narrow down history.",
    "tags": "Any labels, to search by or to narrow down history.",
    "notes": "Free text, which is shown on the study's page and can be searched.",
}

GROWTH_MODELS = {"two-stage": "Two-stage", "linear": "Linear", "individual": "Individual"}
RULES = {"calibrated": "Calibrated", "inspectumours": "INSPECTumours"}

DOSED_DAYS = "Days since dosing began"
POOLED = "All studies"  # Stands for the study of a pooled result, which has none.

DESIGN_HELP = {
    "animals": "Animals in each treated arm.",
    "controls": "Concurrent control animals.",
    "arms": "Treated arms, which share the controls.",
    "days": "The days of measurement. By default those of the analysis that the plan starts from.",
    "dosing_start": "The day on which dosing starts.",
    "effect": "The share of growth that the drug takes away. At 1 a tumour stops, and above 1 it shrinks.",
    "share": "The share of tumours on which the drug acts.",
    "drift": "The share by which the new study grows more slowly than the bank. Below 0 it is faster.",
    "cull_volume": "An animal is culled once its tumour passes this, in mm³.",
    "power": "The wanted chance that the arm is found effective.",
}

ENDPOINT_HELP = {
    "day": "The day on which arms are compared, counted from the start of dosing. By default the last on which "
    "nearly all of the controls remain.",
    "reference": "The arm that the others are compared with. By default the control arms, together.",
    "event_multiple": "The event is growing to this many times the baseline. By default 2.",
    "event_volume": "The event is reaching this volume in mm³, in place of a multiple.",
}

IMAGING_HELP = {
    "study_id": "The name that the study is banked under. A banked one's name makes this its next revision.",
    "control_groups": "Only these groups teach the model how untreated tumours develop.",
    "group": "Its tumours are set against the controls. One group is analysed at a time.",
    "tumour_model": "A stored control model scores only studies of its tumour model and protocol.",
    "protocol": "A name for the scanner, the sequence and the size of the voxels.",
    "quantity": "What the maps measure, or the column that holds it. By default as in the files, or else ADC.",
    "model": "Whose controls teach normal development: the study's own, or those of a stored analysis, once the two "
    "are found to agree. By default the largest stored one that matches.",
    "uncalibrated": "Add the paper's own Z and responding fraction, which overstate responses.",
}

METHODS = {
    "logistic": "Logistic regression",
    "elastic-net": "Elastic net",
    "random-forest": "Random forest",
    "xgboost": "XGBoost",
}
OUTCOME_LABELS = {
    "response": ("Non-Responder", "Responder"),
    "clinical_benefit": ("No benefit", "Benefit"),
    "progression": ("Non-Progressor", "Progressor"),
}
SCALINGS = {"training": "As the training samples", "own": "Each by its own samples", "none": "Scale nothing"}
TUNINGS = {"log-loss": "Log loss", "auc": "AUC", "accuracy": "Accuracy at 0.5, as caret"}
TRAINING_HELP = {
    "train": "The cohorts that the model learns from. Only samples from before treatment are used.",
    "test": "Cohorts that only test the model. They never change it.",
    "transform": "Take a logarithm first, as skewed values such as gene expression need.",
    "method": "The elastic net suits many predictors and few samples. Logistic regression gives p-values, but needs "
    "few predictors. The forest and XGBoost can also learn interactions.",
    "outcome": "What to predict. Samples that lack it are left out.",
    "folds": "Cross-validation holds out each of this many parts of the training samples in turn.",
    "balance": "Give each fold a like share of each of these predictors' categories.",
    "balance_outcome": "Give each fold a like share of each outcome.",
    "predictors": "With none chosen, every numeric one that is complete and varies in the training cohorts.",
    "scaling": "Each training cohort is z-scored by its own samples. A test cohort takes the mean and SD of the "
    "training samples together, or its own, which removes a batch effect.",
    "tune": "What cross-validation optimises. Accuracy favours the commoner class, and is for matching caret.",
}

SETTING_HELP = {
    "growth_model": "Two-stage allows an early phase before steady growth. Linear fits one slope throughout. "
    "Individual adds each animal's own growth rate, and judges a tumour by how it grew before dosing.",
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

ROLES: dict[Any, str] = {
    "viewer": "A viewer sees and downloads every study and result.",
    "analyst": "An analyst also imports, edits, excludes and runs.",
    "curator": "A curator also retires, withholds, manages members and backs up.",
}
