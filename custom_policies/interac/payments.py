"""Who is paid what in an interaction. The slides name reward transfer; the formula is ours."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from custom_policies.interac.negotiation import Bidders
from interac_envs.rules import NOBODY, result_of
from interac_envs.views import Pairing, find_pairs, link_in
from soccer_zoo.core.compiling import inlined, kernel

NO_TRANSFER = np.nan  # in place of a giver's share


class Settlement(NamedTuple):
    """(steps, agents) arrays about steps of the resolve phase."""

    partners: np.ndarray  # NOBODY outside a pair
    results: np.ndarray  # the one that happened, or NOBODY
    gains: np.ndarray  # the bid for that result, less the bid for the default
    payments: np.ndarray  # received


class Party(NamedTuple):
    """Agents who bid, with their terms."""

    bidders: Bidders
    seats: np.ndarray
    giver_share: float

    @classmethod
    def of(cls, bidders: Bidders, seats: Sequence[int], giver_share: float | None) -> "Party":
        return cls(bidders, np.array(seats), NO_TRANSFER if giver_share is None else float(giver_share))


@inlined
def payment_to_giver(gain: float, other_gain: float, share: float) -> float:
    """What leaves the giver, who gains the less, with its `share` of what the two gain together."""
    return share * (gain + other_gain) - gain


@kernel
def _find_partners(pairing: Pairing, observations: np.ndarray, partners: np.ndarray) -> None:
    for step in range(len(observations)):
        find_pairs(pairing, observations[step], partners[step])


@kernel
def _declare_gains(
    party: Party,
    pairing: Pairing,
    defaults: np.ndarray,
    observations: np.ndarray,
    actions: np.ndarray,
    out: Settlement,
) -> None:
    for step in range(len(observations)):
        for place in range(len(party.seats)):
            seat = party.seats[place]
            other = out.partners[step, seat]
            if other == NOBODY:
                continue
            bid, named = party.bidders.q[place, observations[step, seat]], actions[step, seat]
            default = defaults[link_in(pairing, observations[step, seat]) // 2]
            result = result_of(named, actions[step, other], bid[named] > -np.inf, default)
            out.results[step, seat], out.gains[step, seat] = result, bid[result] - bid[default]


@kernel
def _pay(shares: np.ndarray, out: Settlement) -> None:
    for step in range(len(out.partners)):
        for seat in range(len(shares)):
            other = out.partners[step, seat]
            if other == NOBODY or not out.gains[step, seat] < out.gains[step, other]:
                continue
            share = (shares[seat] + shares[other]) / 2
            if not np.isnan(share):
                paid = payment_to_giver(out.gains[step, seat], out.gains[step, other], share)
                out.payments[step, seat], out.payments[step, other] = paid, -paid


def settle(
    parties: Sequence[Party],
    pairing: Pairing,
    defaults: np.ndarray,
    observations: np.ndarray,
    actions: np.ndarray,
) -> Settlement:
    """From everyone's (steps, agents) observations and actions. Money moves only if both agents transfer."""
    shape = observations.shape
    out = Settlement(np.empty(shape, np.int64), np.full(shape, NOBODY), np.zeros(shape), np.zeros(shape))
    shares = np.full(shape[1], NO_TRANSFER)
    _find_partners(pairing, observations, out.partners)
    for party in parties:
        shares[party.seats] = party.giver_share
        _declare_gains(party, pairing, defaults, observations, actions, out)
    _pay(shares, out)
    return out
