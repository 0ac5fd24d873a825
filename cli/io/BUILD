load("@rules_cc//cc:defs.bzl", "cc_library")

cc_library(
    name = "io",
    srcs = [
        "escape.cc",
        "input.cc",
        "ordered_output.cc",
        "output.cc",
        "pasted_addresses.cc",
        "questions.cc",
    ],
    hdrs = [
        "build_id.h",
        "escape.h",
        "frame_text.h",
        "input.h",
        "json.h",
        "names.h",
        "ordered_output.h",
        "output.h",
        "pasted_addresses.h",
        "questions.h",
        "shell_word.h",
        "typed_address.h",
    ],
    visibility = [
        "//cli:__subpackages__",
        "//fuzz:__subpackages__",
        "//props:__subpackages__",
        "//verify:__pkg__",
    ],
    deps = [
        "//core/base",
        "//core/base:plain_text",
        "//core/file:system",
        "//third_party:rapidjson",
    ],
)
