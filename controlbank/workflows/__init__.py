"""Everything that users do. The pages, the command line and the Python API all call these."""
