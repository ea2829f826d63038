"""FAMILY PROTOCOL COMMAND...: runs the command as on a kernel that has no such socket."""

import ctypes
import errno
import os
import sys

ALLOW, FAIL_WITH, EQUALS = 0x7FFF0000, 0x00050000, 4


class Comparison(ctypes.Structure):
    _fields_ = (("argument", ctypes.c_uint), ("how", ctypes.c_int), ("values", ctypes.c_uint64 * 2))


seccomp = ctypes.CDLL("libseccomp.so.2")
seccomp.seccomp_init.restype = ctypes.c_void_p
rules = ctypes.c_void_p(seccomp.seccomp_init(ALLOW))
call = seccomp.seccomp_syscall_resolve_name(b"socket")
family, protocol = map(int, sys.argv[1:3])
tests = (Comparison * 2)(Comparison(0, EQUALS, (family, 0)), Comparison(2, EQUALS, (protocol, 0)))
error = errno.EPROTONOSUPPORT if protocol else errno.EAFNOSUPPORT
assert (
    seccomp.seccomp_rule_add_array(rules, FAIL_WITH | error, call, 1 + bool(protocol), tests) == 0
)
assert seccomp.seccomp_load(rules) == 0
os.execv(sys.argv[3], sys.argv[3:])
