"""A small kernel for each arithmetic instruction, with seeded operands and edge values.

On an H100 with CuPy, `python -m tests.launches.arithmetic FILE` records the card's results. It also
compares many more operands than it keeps, and prints each instruction that differs.
"""

import itertools
import sys
import zlib
from pathlib import Path

import numpy as np

import layout_explorer as lx
from layout_explorer.kernels.front_ends.ptx.arithmetic import floats
from layout_explorer.kernels.front_ends.ptx.arithmetic.forms import DTYPES, NotModelledError
from layout_explorer.kernels.front_ends.ptx.arithmetic.table import rule_for

RECORDING = Path(__file__).parents[1] / "recordings" / "h100_arithmetic.npz"
KEPT, COMPARED = 256, 16384
_INTEGERS = "{s16,u16,s32,u32,s64,u64}"
_MODES = "{rn,rz,rm,rp}"
_HALVES = "{f16,f16x2,bf16,bf16x2}"
_PATTERNS = f"""
{{add,sub,min,max,div,rem,sad}}.{_INTEGERS} {{add,sub}}.sat.s32 {{abs,neg}}.{{s16,s32,s64}}
{{add,min,max}}.{{s16x2,u16x2}} {{min,max}}.relu.{{s32,s16x2}}
{{mul,mad}}.{{lo,hi}}.{_INTEGERS} {{mul,mad}}.wide.{{s16,u16,s32,u32}} mad.hi.sat.s32
{{mul24,mad24}}.{{lo,hi}}.{{s32,u32}} dp4a.{{s32,u32}}.{{s32,u32}}
dp2a.{{lo,hi}}.{{s32,u32}}.{{s32,u32}}
{{add,sub,addc,subc}}.cc.{{u32,u64}} {{addc,subc}}.u32 {{mad,madc}}.{{lo,hi}}.cc.u32
{{and,or,xor,not}}.{{pred,b16,b32,b64}} {{cnot,shl}}.{{b16,b32,b64}} shr.{_INTEGERS} lop3.b32
shf.{{l,r}}.{{clamp,wrap}}.b32 {{popc,clz,brev,bfi}}.{{b32,b64}} bfe.{{s32,u32,s64,u64}} fns.b32
bfind{{,.shiftamt}}.{{s32,u32,s64,u64}} bmsk.{{clamp,wrap}}.b32 szext.{{clamp,wrap}}.{{s32,u32}}
prmt.b32{{,.f4e,.b4e,.rc8,.ecl,.ecr,.rc16}} selp.{{b16,b32,b64,f32}} slct.b32.{{s32,f32}}
setp.{{eq,ne,lt,le,gt,ge}}.{{s16,s32,u32,s64,f32,f64,f16,bf16}} setp.{{lo,ls,hi,hs}}.u32
setp.{{equ,neu,ltu,leu,gtu,geu,num,nan}}.{{f32,f64}} setp.lt.{{and,or,xor}}.s32 setp.lt.ftz.f32
set.lt.{{u32,f32}}.{{s32,f32}} set.ge.{{f16.f16,f16x2.f16x2,u32.f16x2,bf16x2.bf16x2}}
testp.{{finite,infinite,number,notanumber,normal,subnormal}}.{{f32,f64}} copysign.{{f32,f64}}
{{add,sub,mul,fma,div,sqrt,rcp}}.{_MODES}.{{f32,ftz.f32,f64}} {{add,mul,fma}}.rn.sat.{{f32,f16}}
{{add,sub,mul,fma}}.rn.{{f16,f16x2,bf16,bf16x2,ftz.f16}} fma.rn.relu.{_HALVES}
{{abs,neg,min,max}}.{{f32,ftz.f32,f64,f16,f16x2,bf16,bf16x2}}
{{min,max}}.{{NaN,xorsign.abs}}.{{f32,f16,bf16x2}}
{{sqrt,rcp,rsqrt,sin,cos,ex2,lg2}}.approx.{{f32,ftz.f32}} div.{{approx,full}}.{{f32,ftz.f32}}
tanh.approx.{{f32,f16,f16x2,bf16,bf16x2}} ex2.approx.{{f16,f16x2,ftz.bf16,ftz.bf16x2}}
rsqrt.approx.f64 {{rcp,rsqrt}}.approx.ftz.f64
cvt.{{s8,u8,s16,u16,s32,u32,s64,u64}}.{{s8,u16,s32,u64}} cvt.sat.{{s8,u8,s16,u32}}.{{s32,s64}}
cvt.{_MODES}.{{f16,bf16,f32,f64}}.{{s32,u32,s64,u64}} cvt.rn.{{f16,f32}}.{{s8,u8,s16,u16}}
cvt.{{rni,rzi,rmi,rpi}}.{{s8,u16,s32,u32,s64,u64}}.{{f16,f32,f64}} cvt.rzi.{{s32.bf16,ftz.s32.f32}}
cvt.{{rni,rzi,rmi,rpi}}.{{f16.f16,f32.f32,f64.f64}} cvt.{{sat,ftz}}.f32.f32
cvt.{_MODES}.{{f16.f32,bf16.f32,f16.f64,bf16.f64,f32.f64}} cvt.{{f32,f64}}.{{f16,bf16}} cvt.f64.f32
cvt.{{rn,rz}}{{,.relu,.satfinite}}.{{f16x2,bf16x2}}.f32 cvt.{{rna,rn,rz}}.tf32.f32
cvt.rn.{{bf16.f16,f16.bf16}} cvt.rn.satfinite{{,.relu}}.{{e4m3x2,e5m2x2}}.{{f32,f16x2}}
cvt.rn{{,.relu}}.f16x2.{{e4m3x2,e5m2x2}} cvt.pack.sat.{{s16,u16}}.s32
cvt.pack.sat.{{s8,u8,s4}}.s32.b32
"""
_TRUTH_TABLE = 0x6A
_EDGES = (0.0, -0.0, 1.0, -1.5, 2.5, 0.5, np.inf, -np.inf, np.nan, 65520.0, 2.0**31, -(2.0**63))


def _expanded(pattern):
    before, brace, rest = pattern.partition("{")
    if not brace:
        return [pattern]
    choices, _, after = rest.partition("}")
    return [before + each + tail for each in choices.split(",") for tail in _expanded(after)]


OPCODES = [opcode for pattern in _PATTERNS.split() for opcode in _expanded(pattern)]


def types_of(opcode):
    """Of its results and of its sources. The assembler checks them when they are recorded."""
    for operands in range(2, 6):
        try:
            rule = rule_for(opcode, operands)
        except NotModelledError:
            continue
        if rule.results:
            return rule.results, rule.sources
    raise AssertionError(f"{opcode} is not modelled")


def _bits(type):
    return 1 if type in ("pred", "carry") else max(8 * DTYPES[type].itemsize, 16)


def ptx_of(opcode):
    """Each thread has four 64-bit operands, and gives two results."""
    results, sources = types_of(opcode)
    lines, operands = [], []
    for number, type in enumerate(sources):
        name, bits = f"%in{number}", _bits(type)
        if bits == 1:
            lines += [f"ld.global.b32 %w, [%from+{8 * number}];", "and.b32 %w, %w, 1;"]
        if type == "carry":
            borrows = opcode.startswith("sub")
            lines += ["sub.cc.u32 %w, 0, %w;" if borrows else "add.cc.u32 %w, %w, -1;"]
            continue
        lines += [f".reg .{'pred' if bits == 1 else f'b{bits}'} {name};"]
        loading = f"ld.global.b{bits} {name}, [%from+{8 * number}];"
        lines += [f"setp.ne.b32 {name}, %w, 0;" if bits == 1 else loading]
        operands.append(str(_TRUTH_TABLE) if opcode.startswith("lop3") and number == 3 else name)
    bits = _bits(results[0])
    lines += [f".reg .{'pred' if bits == 1 else f'b{bits}'} %out;"]
    lines += [f"{opcode} %out, {', '.join(operands)};"]
    if bits == 1:
        lines += ["selp.b32 %w, 1, 0, %out;", "st.global.b32 [%to], %w;"]
    else:
        lines += [f"st.global.b{8 * DTYPES[results[0]].itemsize} [%to], %out;"]
    if "carry" in results:
        lines += [
            f"{opcode[:3].replace('mad', 'add')}c.u32 %w, 0, 0;",
            "st.global.b32 [%to+8], %w;",
        ]
    body = "\n".join(lines)
    return f""".version 8.5
.target sm_90
.address_size 64
.visible .entry apply(.param .u64 given, .param .u64 taken) {{
.reg .b32 %w, %block;
.reg .b64 %from, %to;
ld.param.u64 %from, [given]; ld.param.u64 %to, [taken];
mov.u32 %w, %tid.x; mov.u32 %block, %ctaid.x; mad.lo.u32 %w, %block, {KEPT}, %w;
mad.wide.u32 %from, %w, 32, %from; mad.wide.u32 %to, %w, 16, %to;
{body}
ret;
}}
"""


def _mixed(seed, count):
    """SplitMix64, so that no release of numpy can change the operands."""
    x = (np.arange(1, count + 1, dtype=np.uint64) + np.uint64(seed << 20)) * 0x9E3779B97F4A7C15
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9
    x = (x ^ x >> 27) * 0x94D049BB133111EB
    return x ^ x >> 31


def _edges(type):
    if type.removesuffix("x2") not in floats.FORMATS:
        top = 1 << max(_bits(type), 8) - 1
        return np.array([0, 1, 2, 7, 31, 32, 33, 64, top - 1, top, 2 * top - 2, 2 * top - 1], "u8")
    format = floats.format_of(type)
    tiny = 2.0**format.least_exponent
    return _stored(np.array([*_EDGES, tiny, -tiny / 4, format.largest]), format)


def _stored(numbers, format):
    with np.errstate(all="ignore"):
        stored = floats.encoded(floats.rounded(numbers, format, "rn"), format)
    return stored.view(f"u{stored.itemsize}").astype(np.uint64)


def operands_of(opcode, count):
    """Any bits, ordinary numbers, and pairs of edge values, in turn."""
    columns = np.zeros((count, 4), np.uint64)
    for number, type in enumerate(types_of(opcode)[1]):
        noise, other = _mixed(zlib.crc32(f"{opcode} {number}".encode()), 2 * count).reshape(2, -1)
        ordinary, edges = other % 70, _edges(type)
        edge = edges[(noise % len(edges)).astype(np.intp)]
        if type.removesuffix("x2") in floats.FORMATS:
            format = floats.format_of(type)
            ordinary = _stored((other >> 11) / 2.0**53 * 16 - 8, format)
            if type.endswith("x2"):
                half = _bits(type) // 2
                ordinary |= np.roll(ordinary, 1) << half
                edge |= np.roll(edge, 1) << half
        columns[:, number] = np.choose(np.arange(count) % 4, [noise, ordinary, edge, edge])
    if opcode == "fns.b32":  # PTX promises nothing for a base past 31
        columns[:, 1] %= 32
        columns[:, 2] = columns[:, 2] % 17 - 8
    return columns


def ours(opcode, operands):
    args = [operands, np.zeros((len(operands), 2), np.uint64)]
    report = lx.inspect_kernel(ptx_of(opcode), args, grid=len(operands) // KEPT, block=KEPT)
    assert report.complete
    return report.outputs[1].filled(0)


def _as_numbers(stored, type):
    """By thread, and by half of a pair."""
    format = floats.format_of(type)
    own = DTYPES[format.name]
    elements = np.ascontiguousarray(stored).view(own).reshape(len(stored), -1)
    return floats.decoded(elements[:, : 1 + type.endswith("x2")], format)


def differences(opcode, operands, got, wanted):
    """The threads whose results differ by more than PTX allows."""
    (type, *_), sources = types_of(opcode)
    differs = (got != wanted).any(axis=1)
    if type.removesuffix("x2") not in floats.FORMATS:
        return differs
    with np.errstate(all="ignore"):
        a, b = _as_numbers(got[:, 0], type), _as_numbers(wanted[:, 0], type)
        is_close = np.isnan(a) & np.isnan(b)  # which NaN is not promised
        if "approx" in opcode or "full" in opcode:
            last = _as_numbers(operands[:, len(sources) - 1], type)
            is_close |= (a == b) | (abs(a - b) <= _allowed(opcode, type, b, last))
            is_close |= _is_out_of_range(opcode, last)
    return differs & ~is_close.all(axis=1)


def _allowed(opcode, type, result, operand):
    """The errors that the PTX manual states."""
    format, stem = floats.format_of(type), opcode.partition(".")[0]
    size = np.maximum(abs(result), 2.0**format.least_exponent)
    if stem in ("sin", "cos"):
        return np.where(abs(operand) <= 2 * np.pi, 2**-20.5, 2**-14.7)
    if stem == "lg2":
        return 2.0**-22 * np.maximum(size, 1)
    if stem == "tanh":
        return {"f32": 2.0**-11 * size, "f16": 2**-10.987, "bf16": 2.0**-8}[format.name]
    if type == "f64":  # only the upper word is worked out
        return 2.0**-19 * size
    return 2.0 ** (1 - format.mantissa) * size


def _is_out_of_range(opcode, operand):
    return abs(operand) > 100 * np.pi if opcode.startswith(("sin", "cos")) else False


def on_the_card(opcode, operands):
    import cupy

    module = cupy.cuda.function.Module()
    module.load(ptx_of(opcode).encode())
    results = cupy.zeros((len(operands), 2), np.uint64)
    module.get_function("apply")((len(operands) // KEPT,), (KEPT,), (cupy.array(operands), results))
    return results.get()


def record(path):
    kept = {}
    for opcode in OPCODES:
        kept[opcode] = on_the_card(opcode, operands_of(opcode, KEPT))
        operands = operands_of(opcode, COMPARED)
        got, wanted = ours(opcode, operands), on_the_card(opcode, operands)
        wrong = np.flatnonzero(differences(opcode, operands, got, wanted))
        for thread in itertools.islice(wrong, 2):
            numbers = (
                *operands[thread, : len(types_of(opcode)[1])],
                got[thread, 0],
                wanted[thread, 0],
            )
            print(opcode, len(wrong), *(f"{number:x}" for number in numbers))
    np.savez_compressed(path, opcodes=list(kept), results=np.moveaxis(list(kept.values()), 2, 1))
    print(f"{len(OPCODES)} instructions, {COMPARED:,} operands each")


if __name__ == "__main__":
    record(sys.argv[1])
