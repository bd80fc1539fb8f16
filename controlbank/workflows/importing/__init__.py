"""From files to banked studies.

`importer` runs the steps. `drafts` gives a file's entries their meaning, with `naming`, `days`,
`callipers` and `repeats`. `outcomes` sets each draft against the bank, and `storing` writes it.
"""
