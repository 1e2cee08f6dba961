"""Sees no trait: each tested variant's distribution given its flanks."""
