"""A package, so that `python -m tests.stats` finds this folder before any installed one."""
