"""The DuckDB bank: its schema, its migrations and every SQL statement."""
