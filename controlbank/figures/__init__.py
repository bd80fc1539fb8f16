"""Plotly figures, as plain dictionaries: building them as objects takes longer than an analysis."""
