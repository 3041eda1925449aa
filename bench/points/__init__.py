"""The points of the sweep for cliffs. Each module has a list named ROWS, as in rows/."""
