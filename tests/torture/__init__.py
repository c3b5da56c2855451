"""Contention under faults, and a checker of what happened. docs/torture.md is the manual."""
