load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")

package(default_visibility = ["//:__subpackages__"])

cc_library(
    name = "call_frames",
    srcs = [
        "call_frames.cc",
        "frame_table.cc",
    ],
    hdrs = [
        "call_frames.h",
        "frame_table.h",
    ],
    deps = [
        "//core/base",
        "//core/elf",
    ],
)

cc_library(
    name = "unwind",
    srcs = [
        "aarch64.cc",
        "arm.cc",
        "chain.cc",
        "expression.cc",
        "ppc64.cc",
        "riscv.cc",
        "roles.cc",
        "row.cc",
        "rule.cc",
        "s390.cc",
        "target.cc",
        "unwinder.cc",
        "x86.cc",
    ],
    hdrs = [
        "abi.h",
        "address_space.h",
        "expression.h",
        "limits.h",
        "roles.h",
        "row.h",
        "rule.h",
        "target.h",
        "unwinder.h",
    ],
    deps = [
        ":call_frames",
        "//core/base",
        "//core/elf",
    ],
)

cc_test(
    name = "unwind_test",
    size = "small",
    srcs = [
        "rule_test.cc",
        "tables_test.cc",
        "test_program.h",
        "unwinder_test.cc",
    ],
    copts = ["-O0"],
    deps = [
        ":unwind",
        "//core/base",
        "//core/elf:writer",
        "//third_party:gtest",
    ],
)
