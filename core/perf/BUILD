load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")

package(default_visibility = ["//:__subpackages__"])

cc_library(
    name = "format",
    hdrs = ["format.h"],
)

# Takes bytes, and opens no file.
cc_library(
    name = "recording",
    srcs = [
        "decoder.cc",
        "decoder.h",
        "recording.cc",
    ],
    hdrs = [
        "interner.h",
        "limits.h",
        "recording.h",
    ],
    deps = [
        ":format",
        "//core/adjust:layout",
        "//core/base",
        "//third_party:zstd",
    ],
)

cc_library(
    name = "dating",
    srcs = [
        "boot_clock.cc",
        "dating.cc",
    ],
    hdrs = ["dating.h"],
    deps = [
        "//core/base",
        "//core/file",
    ],
)

cc_test(
    name = "dating_test",
    size = "small",
    srcs = ["dating_test.cc"],
    deps = [
        ":dating",
        "//third_party:gtest",
    ],
)

cc_library(
    name = "profile",
    srcs = [
        "identity.cc",
        "identity.h",
        "jit_sources.cc",
        "jit_sources.h",
        "locator.cc",
        "locator.h",
        "profile.cc",
        "tally.cc",
    ],
    hdrs = [
        "place.h",
        "profile.h",
        "tally.h",
    ],
    visibility = ["//visibility:public"],
    deps = [
        ":dating",
        ":format",
        ":recording",
        "//core/base",
        "//core/elf",
        "//core/file",
        "//core/index:timeline",
        "//core/jit",
        "//core/process",
    ],
)
