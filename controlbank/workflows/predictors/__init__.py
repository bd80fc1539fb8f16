"""Patient cohorts, and the response predictors that are trained and tested on them."""
