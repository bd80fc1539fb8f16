"""Find the tables in a sheet, whatever their layout, and list their entries.

`long`, `wide` and `prism` each read one kind of header into a `Block`. `find` tries them on a
sheet, `labels` reads the titles between rows, and `entries` turns all of it into one long list.
"""
