"""Short scenes that each aim a fault at one weakness, so that a broken build cannot escape by luck.

A scene is a function of a Stage and a running store, and only acts. The checker judges it, as it
does a round, and must pass a sound build.
"""
