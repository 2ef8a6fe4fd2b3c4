"""The verb `verify`."""

import json
import secrets
import sys
from collections import Counter

import click

from layout_explorer.cli.reporting import EXIT_STATUS, refusals
from layout_explorer.core.finding import LayoutError
from layout_explorer.probes import verify as probes
from layout_explorer.probes.device import Device
from layout_explorer.render.text import table_text
from layout_explorer.scene.model import TextTable


@click.command(epilog=EXIT_STATUS + " Having no GPU counts as bad input.")
@click.option("--seed", type=int, help="Repeat an earlier run's random operands and addresses.")
@click.option(
    "--only", default="", metavar="TEXT", help="Only checks whose name or group holds this."
)
@click.option("--json", "as_json", is_flag=True, help="Print all that the GPU answered, as JSON.")
def verify(seed: int | None, only: str, as_json: bool) -> None:
    """Check our layouts, warp indices, banks and sectors on your own NVIDIA GPU."""
    seed = secrets.randbelow(10**6) if seed is None else seed
    with refusals(as_json):
        device = Device()
        if not (
            checks := [c for c in probes.all_checks(seed) if only in c.name or only in c.group]
        ):
            raise LayoutError(f"No check has {only!r} in its name or group.")
    label = f"{device.name}, seed {seed}"
    with click.progressbar(
        probes.run(device, checks), len(checks), label, file=sys.stderr
    ) as running:
        outcomes = list(running)
    tally = Counter((outcome.check.group, outcome.verdict) for outcome in outcomes)
    groups = dict.fromkeys(check.group for check in checks)
    rows = tuple((group, *(str(tally[group, v]) for v in probes.VERDICTS)) for group in groups)
    lines = [table_text(TextTable(label, ("checks", *probes.VERDICTS), rows))]
    for check, verdict, observed in outcomes:
        if verdict == probes.DISAGREES:
            lines.append(f"{verdict}: {check.name}: the GPU gave {observed}, we {check.expect()}")
    reasons = Counter(outcome.observed for outcome in outcomes if outcome.verdict == probes.NOT_RUN)
    lines += [f"{number} not run: {reason}" for reason, number in reasons.items()]
    click.echo("\n".join([*lines, probes.BLIND_SPOT]), err=as_json)
    verdicts = {outcome.verdict for outcome in outcomes}
    ok = probes.AGREES in verdicts and probes.DISAGREES not in verdicts
    if as_json:
        answers = {o.check.name: o.observed for o in outcomes if o.verdict != probes.NOT_RUN}
        card = {"ok": ok, "card": device.name, "compiler": device.compiler, "seed": seed}
        click.echo(json.dumps(card | {"observed": answers}, separators=(",", ":")))
    raise SystemExit(0 if ok else 1)
