"""The routine efficacy endpoints. The unit is the animal, and days count from the start of dosing."""

ARM = ["study_id", "treatment"]
ALPHA = 0.05
