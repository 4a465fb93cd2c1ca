"""The model of people, named or not, that gives suggestions, groups and merges alike.

A *look* is a set of faces that are almost surely one person, and a person has one or a few looks.
docs/mathematics.md has the formulas.
"""
