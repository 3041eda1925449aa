"""A module for each family of rows. Each has a list named ROWS, and is found by being here."""
