"""Everything that can be wrong with the scanner, each with its cause and its remedy."""

import errno

from trodden.runtime.protocol.messages import Problem


class Fault(Exception):
    """No scans can come until the driver has started again."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem.message)
        self.problem = problem


def of_port(port: str, number: int | None) -> Problem:
    """`number` is the errno with which the port failed."""
    if number in (errno.EACCES, errno.EPERM):
        return Problem(
            "scanner_permission",
            f"no permission to use {port}; add this user to the port's group, usually `dialout`",
        )
    if number in (errno.EAGAIN, errno.EBUSY):
        return Problem(
            "scanner_busy",
            f"{port} is in use by another program; stop that one, or have it send its scans "
            'and set scanner.source = "zmq"',
        )
    if number in (errno.ENOTTY, errno.EISDIR):
        return Problem("scanner_not_serial", f"{port} is not a serial port; correct scanner.port")
    return Problem(
        "scanner_unplugged",
        f"{port} is missing or was unplugged; plug the adapter in, or correct scanner.port",
    )


def silent(port: str) -> Problem:
    return Problem(
        "scanner_silent",
        f"no scans from {port}; a scanner takes up to 60 s to boot, so wait that long, "
        "then check its power and cable",
    )


def baud_refused(wanted: int, kept: int) -> Problem:
    return Problem(
        "scanner_baud",
        f"the scanner or its adapter refuses {wanted} baud and runs at {kept}; lower scanner.baud, "
        "or for 500000 use an RS-422 adapter and bridge pins 7 and 8",
    )


def no_ranges(measuring_mode: int) -> Problem:
    return Problem(
        "scanner_mode",
        f"the scanner's measuring mode {measuring_mode} gives no ranges; "
        "set scanner.measuring_mode = 0",
    )


STARTING = Problem("scanner_starting", "looking for the scanner; this takes a few seconds")
SETTINGS_REFUSED = Problem(
    "scanner_settings",
    "the scanner will not store scanner.unit or scanner.measuring_mode, and keeps its own; "
    "remove those keys",
)
UNKNOWN_UNIT = Problem(
    "scanner_unit",
    "the scanner is set to a unit that is neither cm nor mm, probably 10 cm; "
    'set scanner.unit = "cm", which is then stored in it',
)
VARIANT_REFUSED = Problem(
    "scanner_variant",
    "the scanner refuses this layout of beams; change scanner.field_degrees or step_degrees",
)
DIRTY = Problem("scanner_dirty", "the scanner's window is dirty; clean it with a soft, damp cloth")
IMPLAUSIBLE = Problem(
    "scanner_implausible",
    "the scanner doubts its own ranges; shade it from the sun and clean its window",
)
FAILING = Problem(
    "scanner_error",
    "the scanner reports an internal error; switch it off and on, or have it serviced",
)
CORRUPT = Problem(
    "scanner_corrupt",
    "many scans arrive damaged; check the cable and its shield, or lower scanner.baud",
)
