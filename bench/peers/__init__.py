"""A module for each library: it turns one of a row's functions into a contender.

A library is imported only when its contender is prepared, and is handed to the row's function as
the first argument. So a missing one costs its own entries alone.
"""
