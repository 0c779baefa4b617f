"""ITM and DWT packets, and the SWO capture of tests/traces/firmware."""
from coresight import paths
from coresight.captures import groups

SYNC = bytes(5) + b"\x80"
OVERFLOW = b"\x70"


def packet(address, value, size, is_hardware=True):
    header = address << 3 | is_hardware << 2 | min(size, 3)
    return bytes([header]) + (value % 256 ** size).to_bytes(size, "little")


def after(cycles):
    """The local timestamp of the packets before it."""
    return b"\xC0" + groups(cycles)


def enter(number):
    return packet(1, 0x1000 | number, 2)


def leave(number):
    return packet(1, 0x2000 | number, 2)


def resume(number=0):
    return packet(1, 0x3000 | number, 2)


def matched_at(comparator, pc):
    return packet(8 | comparator << 1, pc, 4)


def address_bits(comparator, address, size=2):
    return packet(9 | comparator << 1, address, size)


def read(comparator, value, size=4):
    return packet(16 | comparator << 1, value, size)


def written(comparator, value, size=4):
    return packet(17 | comparator << 1, value, size)


def meter():
    """What a DWT would send of meter.c's path, with 12 cycles to enter a handler and to leave it.

    Comparator 0 watches readings[3] with its address, and comparator 1 `running` with the PC.
    """
    path, trace, active = paths.load("meter"), bytearray(SYNC), [0]
    now = sent = readings = switches = 0
    for step, following in zip(path, path[1:] + [None]):
        packets, is_before_return = b"", getattr(following, "kind", "") == "indirect"
        if step == paths.RETURN:
            packets = leave(active.pop())
            if not isinstance(following, paths.Entry):
                packets += resume(active[-1])
        elif isinstance(step, paths.Entry):
            active.append(step.number)
            packets = enter(step.number)
        elif step.stack.endswith("ADC_Handler") and is_before_return:
            readings += 1
            packets = address_bits(0, 0x20000458) + written(0, readings)
        elif step.stack.endswith("next_task") and is_before_return:
            packets = matched_at(1, step.address) + written(1, switches % 2)
            switches += 1
        elif step.is_called and step.stack.endswith(";reject"):
            packets = b"".join(packet(0, letter, 1, False) for letter in b"bad command\n")
        cycles = paths.cycles_of(step) if isinstance(step, paths.Run) else 12
        if isinstance(step, paths.Run) and now // 64 != (now + cycles) // 64:
            packets += packet(2, step.address, 4)
        if packets:
            trace += packets + after(now - sent)
            sent = now
        now += cycles
    return bytes(trace)
