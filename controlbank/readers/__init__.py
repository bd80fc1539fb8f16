"""Read lab files, in four steps.

`formats` splits a file into sheets of cells. `layouts` finds the tables in a sheet, and lists their
entries. `values` reads the entries' names, numbers and dates. `files` chooses among the sheets.
"""
