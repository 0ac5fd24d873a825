load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")

cc_library(
    name = "layout",
    srcs = ["layout.cc"],
    hdrs = ["layout.h"],
    visibility = ["//:__subpackages__"],
    deps = ["//core/base"],
)

cc_library(
    name = "architecture",
    srcs = [
        "aarch64.cc",
        "arc.cc",
        "architecture.cc",
        "arm.cc",
        "mips.cc",
        "ppc64.cc",
        "riscv.cc",
        "s390.cc",
        "stub_names.h",
        "stubs.cc",
        "table_store.cc",
        "x86.cc",
    ],
    hdrs = [
        "architecture.h",
        "stubs.h",
        "table_store.h",
    ],
    visibility = ["//core/module:__pkg__"],
    deps = [
        "//core/base",
        "//core/elf",
        "//core/unwind:call_frames",
    ],
)

cc_library(
    name = "overlays",
    srcs = ["overlays.cc"],
    hdrs = ["overlays.h"],
    visibility = ["//core/module:__pkg__"],
    deps = [
        "//core/base",
        "//core/elf",
    ],
)

cc_test(
    name = "adjust_test",
    size = "small",
    srcs = ["adjust_test.cc"],
    copts = ["-O0"],
    deps = [
        ":architecture",
        ":overlays",
        "//core/elf",
        "//core/elf:writer",
        "//third_party:gtest",
    ],
)
