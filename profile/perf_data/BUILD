load("@rules_cc//cc:defs.bzl", "cc_library")

package(default_visibility = ["//:__subpackages__"])

cc_library(
    name = "format",
    hdrs = ["format.h"],
)

# Takes bytes, and opens no file.
cc_library(
    name = "perf_data",
    srcs = [
        "decoder.cc",
        "decoder.h",
        "recording.cc",
    ],
    hdrs = [
        "limits.h",
        "recording.h",
    ],
    deps = [
        ":format",
        "//core/adjust:layout",
        "//core/base",
        "//core/file:system",
        "//third_party:zstd",
    ],
)
