"""Shards against PyTorch's DTensor, on its fake process group."""

import math
import random

import torch
import torch.distributed as dist
from torch.distributed.device_mesh import DeviceMesh
from torch.distributed.tensor import Replicate, Shard, distribute_tensor
from torch.testing._internal.distributed.fake_pg import FakeStore

import layout_explorer as lx


def test_every_device_holds_what_dtensor_gives_it():
    rng = random.Random(1)
    for _ in range(60):
        shape, sizes = (
            (rng.randint(1, 11), rng.randint(1, 7)),
            rng.choice([(4,), (3,), (2, 3), (2, 2, 2)]),
        )
        mesh = torch.arange(math.prod(sizes)).reshape(sizes)
        placements = [rng.choice([Replicate(), Shard(0), Shard(1)]) for _ in sizes]
        whole = torch.arange(math.prod(shape)).reshape(shape)
        for device, (rows, columns) in lx.shard(shape, mesh.tolist(), placements).regions.items():
            dist.init_process_group("fake", store=FakeStore(), rank=device, world_size=mesh.numel())
            local = distribute_tensor(
                whole, DeviceMesh("cpu", mesh), placements, src_data_rank=None
            )
            dist.destroy_process_group()
            assert local.to_local().flatten().tolist() == [
                i * shape[1] + j for i in rows for j in columns
            ]
