"""Plan a study: simulate many from a fitted bank, classify and judge each, and count the verdicts."""
