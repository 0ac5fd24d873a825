load("@rules_cc//cc:defs.bzl", "cc_library")

cc_library(
    name = "base",
    srcs = glob(
        ["*.cc"],
        exclude = [
            "*_test.cc",
            "plain_text.cc",
        ],
    ),
    hdrs = glob(
        ["*.h"],
        exclude = [
            "bytes.h",
            "checked.h",
            "plain_text.h",
        ],
    ),
    linkopts = ["-pthread"],
    visibility = ["//:__subpackages__"],
    deps = [
        ":bytes",
        "//third_party:fmt",
    ],
)

# Only headers, so that the JVM agent links no object that was built with a sanitizer.
cc_library(
    name = "bytes",
    hdrs = [
        "bytes.h",
        "checked.h",
    ],
    visibility = ["//:__subpackages__"],
)

cc_library(
    name = "plain_text",
    srcs = ["plain_text.cc"],
    hdrs = ["plain_text.h"],
    visibility = ["//:__subpackages__"],
)
