load("@rules_cc//cc:defs.bzl", "cc_library")

package(default_visibility = ["//:__subpackages__"])

cc_library(
    name = "unwind",
    srcs = [
        "jit_dump.cc",
        "stopped_program.cc",
        "tables.cc",
        "tables.h",
    ],
    hdrs = [
        "jit_dump.h",
        "machines.h",
        "stopped_program.h",
    ],
    deps = [
        "//core/base",
        "//core/elf:writer",
        "//core/jit:dwarf_encoding",
        "//core/jit:format",
        "//corpus:choices",
    ],
)
