# For gdb: writes a core of the stopped program with only its registers, its data and the part of the stack in use.
import os
import struct

import gdb


def number(expression):
    return int(gdb.parse_and_eval(f"(unsigned long)({expression})"))


def words(values):
    return struct.pack(f"<{len(values)}Q", *values)


def note(name, kind, data):
    return struct.pack("<III8s", len(name) + 1, len(data), kind, name) + data + bytes(-len(data) % 4)


def memory(start, end, flags):
    return start, end, flags, bytes(gdb.selected_inferior().read_memory(start, end - start))


arm64 = "aarch64" in gdb.selected_frame().architecture().name()
thread_pointer = number("&thread_area[4]")
if arm64:
    registers = [number(f"$x{i}") for i in range(31)] + [number("$sp"), number("$pc"), 0]
    floats = words([number(f"$v{i}.d.u[{half}]") for i in range(32) for half in (0, 1)])
else:
    names = "r15 r14 r13 r12 rbp rbx r11 r10 r9 r8 rax rcx rdx rsi rdi orig_rax rip cs eflags rsp ss fs_base gs_base ds es fs gs"
    registers = [int(gdb.parse_and_eval("$" + name)) % 2**64 for name in names.split()]
    floats = bytes(160) + words([number(f"$xmm{i}.v2_int64[{half}]") for i in range(16) for half in (0, 1)])

start, end = 0x400000, 0x402000
notes = (
    note(b"CORE", 1, struct.pack("<12xH18xI76x", 11, 40) + words(registers + [0]))
    + note(b"CORE", 3, struct.pack("<24xI12x16s80s", 40, b"values", b"values"))
    + note(b"CORE", 0x53494749, struct.pack("<4IQ104x", 11, 0, 1, 0, 0))
    + note(b"CORE", 6, words([9, number("&_start"), 0, 0]))
    + note(b"CORE", 0x46494C45, words([1, 4096, start, end, 0]) + b"/opt/values\0")
    + note(b"CORE", 2, floats)
    + note(b"LINUX", 0x401, words([thread_pointer]))
)
outermost = gdb.newest_frame()
while outermost.name() != "_start":
    outermost = outermost.older()
top = int(outermost.read_register("sp")) + 128
loads = [(start, end, 5, memory(start, start + 0x200, 5)[3]), memory(number("&data_start"), number("&_end"), 6), memory(number("$sp") - 128, top, 6)]

offset = 64 + 56 * (1 + len(loads))
headers, body = struct.pack("<2I6Q", 4, 0, offset, 0, 0, len(notes), 0, 4), notes
for low, high, flags, data in loads:
    headers += struct.pack("<2I6Q", 1, flags, offset + len(body), low, 0, len(data), high - low, 1)
    body += data
header = struct.pack("<16s2HI3QI6H", b"\x7fELF\2\1\1", 4, 183 if arm64 else 62, 1, 0, 64, 0, 0, 64, 56, 1 + len(loads), 0, 0, 0)
with open(os.environ["CORE"], "wb") as core:
    core.write(header + headers + body)
