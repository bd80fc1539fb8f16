"""Read lab files: `cells` splits them, `columns` finds the header, `long` gives measurements."""
