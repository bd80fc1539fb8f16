"""Read tables of patients' samples: a row for each, with its outcomes and any number of predictors."""
