"""The benchmark's runner; scripts/bench starts it."""
