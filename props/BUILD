load("@rules_cc//cc:defs.bzl", "cc_library")

package(default_visibility = ["//:__subpackages__"])

# The libraries use no test framework, so that fuzz targets can take them as their oracle.

cc_library(
    name = "oracle",
    srcs = ["oracle.cc"],
    hdrs = ["oracle.h"],
    deps = ["//core/base"],
)

cc_library(
    name = "checks",
    srcs = [
        "image_checks.cc",
        "symbol_checks.cc",
    ],
    hdrs = [
        "failure.h",
        "image_checks.h",
        "symbol_checks.h",
    ],
    deps = [
        ":oracle",
        "//core:image",
        "//core/base",
        "//core/index",
        "//core/sanitize",
    ],
)

cc_library(
    name = "properties",
    srcs = [
        "model_oracle.cc",
        "model_oracle.h",
        "properties.cc",
    ],
    hdrs = ["properties.h"],
    deps = [
        ":checks",
        ":oracle",
        "//core:image",
        "//core/base",
        "//corpus",
    ],
)
