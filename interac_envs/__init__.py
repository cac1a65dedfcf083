"""Interac-DEC-MDP tasks as PettingZoo environments. Importing this package registers them."""

from interac_envs import bucket_exchange_v0, food_sharing_v0, key_and_chest_v0
from interac_envs.description import MDP, Description, Interaction, Nearest, View, neighbour
from interac_envs.game import InteracGame
from interac_envs.registering import register_task

__all__ = [
    "MDP",
    "Description",
    "InteracGame",
    "Interaction",
    "Nearest",
    "View",
    "bucket_exchange_v0",
    "food_sharing_v0",
    "key_and_chest_v0",
    "neighbour",
    "register_task",
]
