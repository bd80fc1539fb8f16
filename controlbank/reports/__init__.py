"""An analysis in words, tables, spreadsheets and one HTML report."""
