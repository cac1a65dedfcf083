"""Sampled matches between any players: records with intervals, round robins and ratings."""

from custom_policies.arena.estimates import Estimate, Record
from custom_policies.arena.matches import Matches, play_matches
from custom_policies.arena.results import Pair, RoundRobin, Standing, TeamScore, TeamTrials
from custom_policies.arena.schedule import tournament

__all__ = [
    "Estimate",
    "Matches",
    "Pair",
    "Record",
    "RoundRobin",
    "Standing",
    "TeamScore",
    "TeamTrials",
    "play_matches",
    "tournament",
]
