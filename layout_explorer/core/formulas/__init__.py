"""The formula engine: read, evaluate and trace formulas, and recover them from tables."""
