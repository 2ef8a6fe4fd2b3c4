"""What a barrier, or a step that lanes take together, tells each thread of the others' past."""

import numpy as np

from layout_explorer.kernels.front_ends.ptx.arithmetic.forms import Values
from layout_explorer.kernels.front_ends.ptx.launch import LANES
from layout_explorer.kernels.front_ends.ptx.machine import Machine

EVERY_LANE = 2**LANES - 1


def converge(machine: Machine) -> None:
    """A shuffle or an `mma` is no barrier for memory, so a store may still be on its way."""
    warps = machine.by_warp(machine.full(machine.running)).any(axis=2)
    machine.converged[warps] = machine.time


def meet_in_warps(machine: Machine, named: Values) -> None:
    """Each running thread meets the lanes that its mask has `named`."""
    is_whole = named == EVERY_LANE
    if machine.keep is None and is_whole.all():
        machine.warp_floor = machine.time
        return
    running = machine.full(machine.running)
    blocks, warps = np.nonzero(machine.by_warp(running & is_whole).any(axis=2))
    machine.known[blocks, warps, warps] = machine.time
    for mask in np.unique(machine.full(named)[running & ~is_whole]).tolist():
        members = machine.by_warp(running & (named == mask))[..., None]
        met = machine.met_lanes.reshape(len(members), -1, LANES, LANES)
        told = np.where(members, met, 0).max(axis=2, keepdims=True)
        told[..., [lane for lane in range(LANES) if mask >> lane & 1]] = machine.time
        np.copyto(met, told, where=members)


def meet(machine: Machine, arrived: Values, waiting: Values) -> None:
    """By block and warp: all that those who `arrived` did, or knew of, is past for the others."""
    told = np.where(arrived[:, :, None], machine.known, 0).max(axis=1)
    told = np.where(arrived, machine.time, told)
    np.maximum(machine.known, told[:, None, :] * waiting[:, :, None], out=machine.known)
