"""A paste box's controls. They stand apart from its readers, which are slow to import."""

from layout_explorer.core.layouts.swizzle import UNITS
from layout_explorer.panels.controls import Area, Control, Menu, Text, Upload


def paste_controls(prefix: str, label: str) -> list[Control]:
    hint = "TileLang, CuTe or Triton: a layout, an error or a dump. Or m16n8k8.row.col.f16:A"
    return [
        Area(f"{prefix}.text", label, "grow", hint, 4),
        Upload(f"upload.{prefix}.text", "Upload"),
    ]


def question_controls(prefix: str, of: str = "") -> list[Control]:
    unsaid = {"as written": ""}
    units = {unit: unit for unit in UNITS}
    sizes = {size: size for size in "1248"}
    return [
        Menu(f"{prefix}.pick", f"Layout{of}", "widest"),
        Menu(f"{prefix}.likely", f"Likely shapes{of}", "medium"),
        Menu(f"{prefix}.swizzle_unit", f"Swizzle unit{of}", "medium", options=unsaid | units),
        Menu(f"{prefix}.element_bytes", f"Element bytes{of}", "medium", options=unsaid | sizes),
        Text(f"{prefix}.dynamic", f"Open values{of}", "wide", "128, 64  or  kM=64"),
    ]
